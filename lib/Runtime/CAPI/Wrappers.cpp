//===- Wrappers.cpp - The errors and tensors of the C API -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Wrappers.h"

using namespace autosched;
using namespace autosched::runtime;

static_assert(AutoschedComplexF64 == int(ElementType::ComplexF64));
static_assert(AUTOSCHED_DYNAMIC == dynamicExtent);

static thread_local std::string lastError;

AutoschedStatus runtime::report(Failure failure, AutoschedStatus fallback) {
  lastError = std::move(failure.message);
  switch (failure.kind) {
  case FailureKind::InvalidArgument:
    return AutoschedInvalidArgument;
  case FailureKind::NoDevice:
    return AutoschedNoDevice;
  case FailureKind::WrongChip:
    return AutoschedWrongChip;
  case FailureKind::AssertionFailed:
    return AutoschedAssertionFailed;
  default:
    return fallback;
  }
}

static bool isKnown(AutoschedElementType type) {
  return unsigned(type) <= AutoschedComplexF64;
}

Result<std::vector<TensorView>> runtime::unwrap(const AutoschedTensor *tensors,
                                                size_t count) {
  AUTOSCHED_TRY(require(tensors || !count));
  std::vector<TensorView> views;
  for (const auto &[type, data, isOnDevice] : std::span(tensors, count)) {
    if (!isKnown(type.elementType))
      return refuse("element type ", int(type.elementType), " is unknown");
    if (type.rank > maxRank)
      return refuse("a tensor has rank ", type.rank, ", but the limit is ",
                    maxRank);
    AUTOSCHED_TRY(require(type.shape || !type.rank));
    views.push_back({ElementType(type.elementType),
                     {type.shape, type.rank},
                     data,
                     isOnDevice});
  }
  return views;
}

const char *autoschedGetLastError() { return lastError.c_str(); }

const char *autoschedElementTypeGetName(AutoschedElementType type) {
  return isKnown(type) ? getName(ElementType(type)).data() : nullptr;
}

size_t autoschedElementTypeGetSize(AutoschedElementType type) {
  return isKnown(type) ? getSizeBytes(ElementType(type)) : 0;
}
