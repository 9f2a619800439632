//===- Tsv.h - Reads tables of recorded times -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_STUDY_TSV_H
#define AUTOSCHED_TOOLS_AUTOSCHED_STUDY_TSV_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// The cells of one row, by the names of their columns.
using TsvRow = llvm::MapVector<llvm::StringRef, llvm::StringRef>;

/// Visits the rows of a TSV file, perhaps gzipped, whose first line names the
/// columns and has all that are `needed`. An error, also one of `visit`, names
/// `path` and the line.
llvm::Error readTsv(llvm::StringRef path,
                    llvm::ArrayRef<llvm::StringRef> needed,
                    llvm::function_ref<llvm::Error(const TsvRow &)> visit);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_STUDY_TSV_H
