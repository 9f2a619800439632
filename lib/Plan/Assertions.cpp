//===- Assertions.cpp - Turns assertions in kernels into a status word ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Assertions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched::plan;

MemRefType Assertions::getStatusType(MLIRContext *context) {
  return MemRefType::get({1}, IntegerType::get(context, 32));
}

static SmallVector<cf::AssertOp> findAssertions(gpu::GPUFuncOp kernel) {
  SmallVector<cf::AssertOp> assertions;
  kernel.walk([&](cf::AssertOp op) { assertions.push_back(op); });
  return assertions;
}

/// Makes a load that would leave its buffer read from the start instead, which
/// keeps its alignment.
static void keepLoadsInBounds(gpu::GPUFuncOp kernel) {
  for (BlockArgument buffer : kernel.getArguments()) {
    auto type = dyn_cast<MemRefType>(buffer.getType());
    for (Operation *load : buffer.getUsers()) {
      if (!isa<memref::LoadOp, vector::LoadOp>(load) || type.getRank() != 1)
        continue;
      auto vector = dyn_cast<VectorType>(load->getResult(0).getType());
      int64_t last =
          type.getNumElements() - (vector ? vector.getNumElements() : 1);
      ImplicitLocOpBuilder builder(load->getLoc(), load);
      Value index = load->getOperand(1);
      Value inBounds = builder.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::ule, index,
          arith::ConstantIndexOp::create(builder, last));
      load->setOperand(
          1, builder.createOrFold<arith::SelectOp>(
                 inBounds, index, arith::ConstantIndexOp::create(builder, 0)));
    }
  }
}

static void replaceByStore(cf::AssertOp assertion, int32_t code, Value status) {
  ImplicitLocOpBuilder builder(assertion.getLoc(), assertion);
  Value broken = arith::XOrIOp::create(
      builder, assertion.getArg(),
      arith::ConstantOp::create(builder, builder.getBoolAttr(true)));
  auto branch = scf::IfOp::create(builder, broken, /*withElseRegion=*/false);
  builder.setInsertionPointToStart(branch.thenBlock());
  Value value = arith::ConstantIntOp::create(builder, code, /*width=*/32);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  memref::StoreOp::create(builder, value, status, zero, /*nontemporal=*/false,
                          llvm::MaybeAlign(sizeof(code)));
  assertion.erase();
}

const Assertions::Messages &Assertions::lower(gpu::GPUFuncOp kernel) {
  auto [known, isNew] = kernels.try_emplace(kernel);
  Messages &messages = known->second;
  if (!isNew || findAssertions(kernel).empty())
    return messages;

  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  cf::AssertOp::getCanonicalizationPatterns(patterns, context);
  // An assertion that is left unfolded is merely checked at run time.
  (void)applyPatternsGreedily(kernel, std::move(patterns));
  SmallVector<cf::AssertOp> assertions = findAssertions(kernel);
  if (assertions.empty())
    return messages;

  keepLoadsInBounds(kernel);
  unsigned position = kernel.getNumArguments();
  // Only a function type that cannot be rebuilt makes this fail.
  (void)kernel.insertArgument(position, getStatusType(context),
                              DictionaryAttr::get(context), kernel.getLoc());
  for (cf::AssertOp assertion : assertions) {
    StringAttr message = assertion.getMsgAttr();
    int32_t code = codes.try_emplace(message, codes.size() + 1).first->second;
    messages[code] = message;
    replaceByStore(assertion, code, kernel.getArgument(position));
  }
  return messages;
}
