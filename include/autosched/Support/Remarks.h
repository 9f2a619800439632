//===- Remarks.h - Says what a pass has decided, on request ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SUPPORT_REMARKS_H
#define AUTOSCHED_SUPPORT_REMARKS_H

#include "mlir/IR/Operation.h"
#include "mlir/IR/Remarks.h"

namespace autosched {

/// Has `write` say what was decided about `op`, if `--remarks-filter` matches
/// `topic`. Unlike `LDBG`, this works with an LLVM that has no assertions.
inline void explain(llvm::StringRef topic, mlir::Operation *op,
                    llvm::function_ref<void(llvm::raw_ostream &)> write) {
  auto remark = mlir::remark::analysis(
      op->getLoc(), mlir::remark::RemarkOpts::name(op->getName().getStringRef())
                        .category(topic));
  if (!remark)
    return;
  std::string text;
  llvm::raw_string_ostream os(text);
  write(os);
  remark << llvm::StringRef(text);
}

/// The same for the `parts` of a sentence.
template <typename... Parts>
void explain(llvm::StringRef topic, mlir::Operation *op, const char *start,
             const Parts &...parts) {
  explain(topic, op,
          [&](llvm::raw_ostream &os) { ((os << start) << ... << parts); });
}

} // namespace autosched

#endif // AUTOSCHED_SUPPORT_REMARKS_H
