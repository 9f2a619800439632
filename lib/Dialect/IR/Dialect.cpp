//===- Dialect.cpp - The autosched dialect and its attributes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

#include "autosched/Dialect/IR/Dialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "autosched/Dialect/IR/Attributes.cpp.inc"

void AutoschedDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "autosched/Dialect/IR/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "autosched/Dialect/IR/Ops.cpp.inc"
      >();
}

LogicalResult BlockedAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                  ArrayRef<int64_t> threads,
                                  ArrayRef<int64_t> piece,
                                  ArrayRef<int64_t> cluster) {
  if (piece.size() != threads.size() || cluster.size() != threads.size())
    return emitError() << "threads, piece and cluster must have one length";
  for (auto [count, elements, block] : llvm::zip(threads, piece, cluster)) {
    if (count < 1 || elements < 1 || block < 1)
      return emitError() << "threads, piece and cluster must be positive";
    if (count % block != 0)
      return emitError() << "a cluster of " << block << " does not divide "
                         << count << " threads";
  }
  return success();
}

LogicalResult CyclicAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t along, int64_t vector, int64_t run,
                                 int64_t depth) {
  if (along < 0 || vector < 1 || run < 1)
    return emitError()
           << "vector and run must be positive, and along not negative";
  if (depth < 1)
    return emitError() << "depth must be positive";
  return success();
}

LogicalResult MatrixAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> instruction, Type input,
                                 ArrayRef<int64_t> waves) {
  if (instruction.size() != 3 || waves.size() < 2)
    return emitError() << "needs three sizes of an instruction, and waves for "
                          "at least two dimensions";
  if (*llvm::min_element(instruction) < 1 || *llvm::min_element(waves) < 1)
    return emitError() << "instruction and waves must be positive";
  return success();
}

NumericsAttr autosched::getNumerics(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp())
    if (auto numerics = scope->getAttrOfType<NumericsAttr>(kNumericsAttrName))
      return numerics;
  return NumericsAttr::get(op->getContext(), /*fma=*/true, /*reorder=*/true,
                           /*flush_denormals=*/false, /*winograd=*/true);
}

std::string autosched::getPrecisionName(Operation *op) {
  std::string name;
  for (Operation *scope = op; scope && name.empty();
       scope = scope->getParentOp())
    if (auto type = scope->getAttrOfType<TypeAttr>(kPrecisionAttrName))
      llvm::raw_string_ostream(name) << type.getValue();
  return name;
}
