//===- Options.td - The options of the prepare stage ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_OPTIONS_TD
#define AUTOSCHED_GRAPH_OPTIONS_TD

include "mlir/Pass/PassBase.td"

def Autosched_EntryOption
    : Option<"entry", "entry", "std::string", [{""}],
             "Compile this function and what it calls, and drop the others">;
def Autosched_LayoutOption
    : Option<"layout", "layout", "std::string", [{"auto"}],
             "The layout of images: nchw, nhwc, or auto for NHWC where it pays">;
defvar Autosched_SizeOptions = [
  ListOption<"sizes", "sizes", "int64_t",
             "The sizes to tune dynamic extents for: one for each in a "
             "function's arguments, or one for all">,
  ListOption<"minSizes", "min-sizes", "int64_t",
             "The least sizes that a call may have, in the same form">,
  ListOption<"maxSizes", "max-sizes", "int64_t",
             "The greatest sizes that a call may have, in the same form">,
  ListOption<"typicalSizes", "typical-sizes", "int64_t",
             "Further sizes to tune for: any number of sets, each with a size "
             "for each dynamic extent">,
];
def Autosched_PrecisionOption
    : Option<"precision", "precision", "std::string", [{"f32"}],
             "The type that f32 tensors are stored in: f32, f16 or bf16">;

defvar Autosched_PrepareOptions = !listconcat(
    [Autosched_EntryOption, Autosched_LayoutOption], Autosched_SizeOptions,
    [Autosched_PrecisionOption]);

#endif // AUTOSCHED_GRAPH_OPTIONS_TD
