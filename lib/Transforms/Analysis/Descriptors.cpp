//===- Descriptors.cpp - What AMD's buffer descriptors reach --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Transforms/Descriptors.h"

#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Transforms/Analysis.h"

using namespace mlir;
using namespace autosched;

bool autosched::fitsDescriptor(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  int64_t most =
      std::min(kDescriptorBytes / getElementBytes(type), kMaxDynamicElements);
  if (getCapacity(type) <= most)
    return true;
  return isDynamic(type) &&
         getSizeRange(tensor.getParentBlock()->getParentOp(),
                      multiply(getExtents(tensor), type.getContext()))
                 .high <= most;
}
