//===- Dialect.td - The autosched dialect ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_DIALECT_TD
#define AUTOSCHED_DIALECT_IR_DIALECT_TD

include "mlir/IR/DialectBase.td"

def Autosched_Dialect : Dialect {
  let name = "autosched";
  let cppNamespace = "::autosched";
  let summary = "Tiles, kernels and devices";
  let description = [{
    The IR that a schedule produces on the way from linalg to `gpu.func`, and
    the attributes that pass between stages:

    | Attribute | On | Meaning |
    |---|---|---|
    | `autosched.device` | module | the device to compile for |
    | `autosched.numerics` | module | the floating-point liberties allowed |
    | `autosched.precision` | module | the narrower type that its f32 values may pass through |
    | `autosched.parameter` | function argument | it does not change between calls |
    | `autosched.task` | function | it is a task: the unit that is tuned |
    | `autosched.root` | linalg op | it is the op of its task that is scheduled |
    | `autosched.virtual_threads` | kernel | register tiles per thread |
  }];
  let useDefaultAttributePrinterParser = 1;
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect",
  ];
}

#endif // AUTOSCHED_DIALECT_IR_DIALECT_TD
