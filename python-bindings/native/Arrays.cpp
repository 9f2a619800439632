//===- Arrays.cpp - DLPack arrays as tensors of the C API -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings.h"

using namespace autosched;
using namespace autosched::python;
using Code = nb::dlpack::dtype_code;

static Code getCode(AutoschedElementType type) {
  switch (type) {
  case AutoschedI1:
    return Code::Bool;
  case AutoschedI8:
  case AutoschedI16:
  case AutoschedI32:
  case AutoschedI64:
  case AutoschedIndex:
    return Code::Int;
  case AutoschedF16:
  case AutoschedF32:
  case AutoschedF64:
    return Code::Float;
  case AutoschedBF16:
    return Code::Bfloat;
  case AutoschedF8E4M3FN:
    return Code::Float8_E4M3FN;
  case AutoschedF8E4M3FNUZ:
    return Code::Float8_E4M3FNUZ;
  case AutoschedF8E5M2:
    return Code::Float8_E5M2;
  case AutoschedF8E5M2FNUZ:
    return Code::Float8_E5M2FNUZ;
  case AutoschedF8E4M3:
    return Code::Float8_E4M3;
  case AutoschedF8E3M4:
    return Code::Float8_E3M4;
  case AutoschedF8E4M3B11FNUZ:
    return Code::Float8_E4M3B11FNUZ;
  case AutoschedComplexF32:
  case AutoschedComplexF64:
    return Code::Complex;
  }
  throw nb::type_error("unknown element type");
}

nb::dlpack::dtype python::getDtype(AutoschedElementType type, bool isUnsigned) {
  return {uint8_t(isUnsigned ? Code::UInt : getCode(type)),
          uint8_t(8 * autoschedElementTypeGetSize(type)), 1};
}

static AutoschedElementType getElementType(nb::dlpack::dtype dtype,
                                           AutoschedElementType expected) {
  Code code = getCode(expected);
  bool mayBeUnsigned =
      code != Code::Float && code != Code::Complex && code != Code::Bool;
  if (dtype == getDtype(expected, false) ||
      (mayBeUnsigned && dtype == getDtype(expected, true)))
    return expected;
  // The runtime refuses any other, and names it.
  if (dtype.code == uint8_t(Code::UInt))
    dtype.code = uint8_t(Code::Int);
  for (int type = AutoschedI1; type <= AutoschedComplexF64; ++type)
    if (dtype == getDtype(AutoschedElementType(type), false))
      return AutoschedElementType(type);
  throw nb::type_error("an array has an element type that autosched lacks");
}

static bool isRowMajor(const Input &array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0 && array.size() > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride)
      return false;
    stride *= int64_t(array.shape(axis));
  }
  return true;
}

AutoschedTensor python::describe(const Input &array,
                                 AutoschedElementType expected) {
  if (!isRowMajor(array))
    throw nb::value_error("an array is not contiguous and row-major");
  int device = array.device_type();
  bool isOnHost = device == nb::device::cpu::value ||
                  device == nb::device::cuda_host::value ||
                  device == nb::device::rocm_host::value;
  return {{getElementType(array.dtype(), expected), array.ndim(),
           array.shape_ptr()},
          const_cast<void *>(array.data()),
          !isOnHost};
}
