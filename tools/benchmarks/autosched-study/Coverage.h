//===- Coverage.h - Whether others' best tiles are in the space -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_STUDY_COVERAGE_H
#define AUTOSCHED_TOOLS_AUTOSCHED_STUDY_COVERAGE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// Reads TSV files of products, each with its chip and the workgroup tile that
/// won there. Prints the share of rows whose tile the sketches offer and can
/// compile without spills, and the tiles that are missing.
llvm::Error printTileCoverage(llvm::ArrayRef<std::string> paths);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_STUDY_COVERAGE_H
