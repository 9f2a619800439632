//===- Unroll.cpp - Unrolling a loop of a kernel --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"

using namespace mlir;
using namespace autosched;

llvm::Error autosched::unroll(RewriterBase &rewriter, scf::ForOp loop,
                              int64_t factor) {
  constexpr int64_t kMaxFactor = 256;
  if (!loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel");
  std::optional<APInt> count = loop.getStaticTripCount();
  if (!count || count->isZero())
    return refuse("the loop must have a constant number of iterations");
  int64_t copies = std::min(factor, count->getSExtValue());
  if (factor < 1 || copies > kMaxFactor)
    return refuse("the factor must be from 1 to {0}, but is {1}", kMaxFactor,
                  factor);
  if (failed(loopUnrollByFactor(loop, copies)))
    return refuse("the loop cannot be unrolled");
  return llvm::Error::success();
}
