//===- Accesses.cpp - Vector width, alignment and index range -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "Ranges.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

namespace {
/// A load or a store.
struct Access {
  Operation *op;
  MemRefType buffer;
  ValueRange indices;
  /// Of the value moved.
  Type type;
};
} // namespace

static std::optional<Access> getAccess(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<Access>>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>([](auto op) {
        MemRefType buffer = op.getMemRefType();
        return Access{op, buffer, op.getIndices(), buffer.getElementType()};
      })
      .Case<vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
            vector::MaskedStoreOp>([](auto op) {
        return Access{op, op.getMemRefType(), op.getIndices(),
                      op.getVectorType()};
      })
      .Case([](amdgpu::RawBufferLoadOp op) {
        return Access{op, op.getMemref().getType(), op.getIndices(),
                      op.getType()};
      })
      .Case([](VectorTransferOpInterface op) -> std::optional<Access> {
        if (auto buffer = dyn_cast<MemRefType>(op.getShapedType()))
          return Access{op, buffer, op.getIndices(), op.getVectorType()};
        return std::nullopt;
      })
      .Default(std::nullopt);
}

/// A vector of several dimensions is moved one row at a time.
static std::optional<Violation> checkWidth(const Access &access,
                                           const Device &device) {
  auto type = dyn_cast<VectorType>(access.type);
  if (!type || type.getRank() == 0 || type.getShape().back() == 1)
    return std::nullopt;
  int64_t bytes = type.getShape().back() *
                  getElementBytes(type.getElementType(), access.op);
  if (bytes <= device.maxVectorBytes)
    return std::nullopt;
  return Violation{Limit::VectorBytes, bytes, device.maxVectorBytes};
}

/// Whether the thread that `sample` describes may skip `op`.
static bool maySkip(Operation *op, RangeEvaluator &sample) {
  for (; !isa<FunctionOpInterface>(op->getParentOp()); op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(parent)) {
      std::optional<int64_t> lower = sample.getConstant(loop.getLowerBound()),
                             upper = sample.getConstant(loop.getUpperBound());
      if (lower && upper && *lower >= *upper)
        return true;
      continue;
    }
    auto branch = dyn_cast<scf::IfOp>(parent);
    if (!branch)
      return true;
    std::optional<int64_t> condition =
        sample.getConstant(branch.getCondition());
    if (!condition ||
        (*condition != 0) != (op->getBlock() == branch.thenBlock()))
      return true;
  }
  return !op->getBlock()->isEntryBlock();
}

/// Looks for a thread and an iteration whose address contradicts the stated
/// alignment. Demanding a proof would refuse good kernels: `m / 14 * 14 + m %
/// 14` is as aligned as `m`, and so may be an index under a guard.
static std::optional<Violation>
checkAlignment(const Access &access, MutableArrayRef<RangeEvaluator> samples) {
  auto stated = access.op->getAttrOfType<IntegerAttr>("alignment");
  int64_t elementBytes =
      getElementBytes(access.buffer.getElementType(), access.op);
  SmallVector<int64_t> strides;
  int64_t base = 0;
  if (!stated || stated.getInt() <= elementBytes ||
      failed(access.buffer.getStridesAndOffset(strides, base)) ||
      ShapedType::isDynamic(base) || ShapedType::isDynamicShape(strides))
    return std::nullopt;

  uint64_t alignment = stated.getInt();
  for (RangeEvaluator &sample : samples) {
    if (maySkip(access.op, sample))
      continue;
    uint64_t offset = base;
    bool isKnown = true;
    for (auto [index, stride] : llvm::zip_equal(access.indices, strides)) {
      std::optional<int64_t> position = sample.getConstant(index);
      isKnown &= position.has_value();
      offset += static_cast<uint64_t>(position.value_or(0)) * stride;
    }
    if (isKnown)
      alignment = llvm::MinAlign(alignment, offset * elementBytes);
  }
  if (static_cast<int64_t>(alignment) == stated.getInt())
    return std::nullopt;
  return Violation{Limit::Alignment, stated.getInt(),
                   static_cast<int64_t>(alignment)};
}

/// Looks for a narrow integer that `index` is widened from and that may have
/// overflowed. Returns the largest value of its type.
static std::optional<int64_t> findNarrowOverflow(Value index,
                                                 RangeEvaluator &bounds) {
  // The flag tells whether the value is the whole index or a term of it.
  llvm::SetVector<std::pair<Value, unsigned>> values;
  values.insert({index, true});
  for (size_t i = 0; i < values.size(); ++i) {
    auto [value, isWhole] = values[i];
    auto type = dyn_cast<IntegerType>(value.getType());
    if (type && type.getWidth() < 64) {
      // Data may be a term, as a row number is; the whole index it cannot be.
      std::optional<ConstantIntRanges> range = bounds.getRange(value);
      if (type.getWidth() > 1 &&
          (range ? range->smax().isMaxSignedValue() : isWhole))
        return llvm::maxIntN(type.getWidth());
      continue;
    }
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<InferIntRangeInterface>(op))
      continue;
    bool passesOn = isa<CastOpInterface, arith::SelectOp>(op);
    for (Value operand : op->getOperands())
      values.insert({operand, isWhole && passesOn});
  }
  return std::nullopt;
}

static std::optional<Violation> checkIndexRange(const Access &access,
                                                RangeEvaluator &bounds) {
  for (auto [index, extent] :
       llvm::zip_equal(access.indices, access.buffer.getShape()))
    if (ShapedType::isStatic(extent) && extent - 1 > INT32_MAX)
      if (std::optional<int64_t> largest = findNarrowOverflow(index, bounds))
        return Violation{Limit::IndexRange, extent - 1, *largest};
  return std::nullopt;
}

void autosched::checkAccesses(const KernelCode &code, const Device &device,
                              SmallVectorImpl<Finding> &findings) {
  constexpr unsigned kSamples = 8;
  RangeEvaluator bounds;
  SmallVector<RangeEvaluator> samples;
  for (unsigned i = 0; i < kSamples; ++i)
    samples.emplace_back(i);

  // An unrolled kernel repeats its mistakes, so each limit is reported once.
  llvm::SmallDenseSet<Limit> reported;
  code.walk([&](Operation *op) {
    std::optional<Access> access = getAccess(op);
    if (!access)
      return;
    for (std::optional<Violation> violation :
         {checkWidth(*access, device), checkAlignment(*access, samples),
          checkIndexRange(*access, bounds)})
      if (violation && reported.insert(violation->limit).second)
        findings.push_back({*violation, op});
  });
}
