//===- Nvidia.cpp - NVIDIA's instructions ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Vendor.h"
#include "autosched/Device/Matrix.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

namespace {

class NvidiaEmitter final : public VendorEmitter {
public:
  NvidiaEmitter(ImplicitLocOpBuilder &b, IndexEmitter &indices)
      : b(b), indices(indices) {}

  Value emitMatrix(const MatrixInstruction &instruction, bool holdsRows,
                   std::array<ArrayRef<Value>, 2> factors, Value sum) override;
  SmallVector<Value> emitWaveRead(const WaveRead &row, Value lds,
                                  Value offset) override;
  void emitTransfer(const Transfer &transfer, const Index &margin) override;
  int64_t finishCopy(int64_t transfers) override;
  void emitWait(int64_t pending) override;
  void emitBarrier() override;

private:
  ImplicitLocOpBuilder &b;
  IndexEmitter &indices;
};

} // namespace

/// Returns `piece` in the type that LLVM's intrinsics want of a register.
static Value toRegister(ImplicitLocOpBuilder &b, Value piece, MatrixType type) {
  if (type == MatrixType::F16 || type == MatrixType::F64)
    return piece;
  if (type == MatrixType::TF32) {
    return NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), piece,
                                              NVVM::FPRoundingMode::RNA);
  }
  return vector::ExtractOp::create(
      b,
      vector::BitCastOp::create(b, VectorType::get(1, b.getI32Type()), piece),
      0);
}

/// The types in the name of LLVM's intrinsic.
static std::string getTypeSuffix(MatrixType input, Type left, Type right) {
  auto name = [](Type type) {
    return isa<Float8E5M2Type>(type) ? "e5m2" : "e4m3";
  };
  if (input == MatrixType::F8)
    return llvm::formatv("f32.{0}.{1}.f32", name(left), name(right));
  if (input == MatrixType::F16)
    return "f32.f32";
  return input == MatrixType::I8 ? "s8" : stringify(input).str();
}

/// Upstream's ops for this lack some of the types, so it calls the intrinsic.
Value NvidiaEmitter::emitMatrix(const MatrixInstruction &instruction, bool,
                                std::array<ArrayRef<Value>, 2> factors,
                                Value sum) {
  SmallVector<Value> operands;
  for (Value piece : llvm::concat<const Value>(factors[0], factors[1]))
    operands.push_back(toRegister(b, piece, instruction.input));
  SmallVector<Value> sums =
      unpack(b, sum, cast<VectorType>(sum.getType()).getNumElements());
  operands.append(sums);
  std::string name = llvm::formatv(
      "llvm.nvvm.mma.m{0}n{1}k{2}.row.col.{3}", instruction.m, instruction.n,
      instruction.k,
      getTypeSuffix(instruction.input, getElementTypeOrSelf(factors[0][0]),
                    getElementTypeOrSelf(factors[1][0])));
  auto type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::to_vector(ValueRange(sums).getTypes()));
  Value results =
      LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(name), operands)
          .getResult(0);
  for (auto [i, result] : llvm::enumerate(sums))
    result = LLVM::ExtractValueOp::create(b, results, int64_t(i));
  return pack(b, sums);
}

SmallVector<Value> NvidiaEmitter::emitWaveRead(const WaveRead &row, Value lds,
                                               Value offset) {
  Type type = getElementTypeOrSelf(lds);
  int64_t word = 4 / getElementBytes(type), matrices = row.elements / word;
  Value loaded =
      nvgpu::LdMatrixOp::create(b, VectorType::get({matrices, word}, type), lds,
                                offset, row.transposes, matrices);
  SmallVector<Value> scalars;
  for (int64_t i : llvm::seq(matrices)) {
    Value piece = vector::ExtractOp::create(b, loaded, i);
    if (word == 1)
      piece = vector::ExtractOp::create(b, piece, 0);
    scalars.append(unpack(b, piece, word));
  }
  return scalars;
}

void NvidiaEmitter::emitTransfer(const Transfer &transfer,
                                 const Index &margin) {
  Value to =
      indices.emitOffsetInParts(transfer.to, getShape(transfer.dest).front());
  Guard needs = transfer.guard;
  if (margin != 0)
    needs.push_back(margin);
  Value present;
  if (!needs.empty()) {
    Value all = arith::ConstantIndexOp::create(b, transfer.elements);
    present = arith::SelectOp::create(b, indices.emitGuard(needs), all,
                                      arith::ConstantIndexOp::create(b, 0));
  }
  // Copies share few of their comparisons with sizes, so each gets a predicate,
  // and a source that may then be anywhere. With static bounds that is 3%
  // slower on an H100.
  bool isMasked = llvm::any_of(transfer.guard, [&](const Index &bound) {
    return llvm::any_of(bound.terms, [&](Index::Term term) {
      return indices.getAlgebra().getAtom(term.atom).isSize;
    });
  });
  Value from =
      indices.emitOffset(transfer.from, getShape(transfer.source).front(),
                         isMasked ? Guard() : transfer.guard);
  // Two copies in flight to one place are a race, even of equal values.
  OpBuilder::InsertionGuard restore(b);
  if (transfer.spare != 0)
    b.setInsertionPointToStart(
        scf::IfOp::create(b, indices.emitGuard(transfer.spare),
                          /*withElseRegion=*/false)
            .thenBlock());
  // Rows that start within a sector load 1.4 times as fast through the L1.
  bool bypassesL1 =
      transfer.isAligned &&
      transfer.elements * getElementBytes(transfer.dest.getType()) == 16;
  auto copy = nvgpu::DeviceAsyncCopyOp::create(
      b, transfer.dest, to, transfer.source, from,
      b.getIndexAttr(transfer.elements), present,
      bypassesL1 ? b.getUnitAttr() : nullptr);
  if (isMasked)
    copy->setAttr("autosched.masked", b.getUnitAttr());
}

/// Waits count groups, even empty ones.
int64_t NvidiaEmitter::finishCopy(int64_t) {
  NVVM::CpAsyncCommitGroupOp::create(b);
  return 1;
}

void NvidiaEmitter::emitWait(int64_t pending) {
  NVVM::CpAsyncWaitGroupOp::create(b, pending);
}

void NvidiaEmitter::emitBarrier() { gpu::BarrierOp::create(b); }

std::unique_ptr<VendorEmitter>
autosched::createNvidiaEmitter(ImplicitLocOpBuilder &builder,
                               IndexEmitter &indices) {
  return std::make_unique<NvidiaEmitter>(builder, indices);
}
