//===- Term.cpp - Scalar expressions of stored tensors --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Term.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace autosched;
using enum Term::Kind;

AffineMapAttr TermPool::getMap(ArrayRef<AffineExpr> results) const {
  return AffineMapAttr::get(AffineMap::get(loops.size(), 0, results, context));
}

void TermPool::inferRange(Term &term) const {
  unsigned bits = ConstantIntRanges::getStorageBitwidth(term.type);
  term.range = ConstantIntRanges::maxRange(bits);
  if (term.kind == Constant) {
    term.range = ConstantIntRanges::constant(
        cast<IntegerAttr>(term.attribute).getValue());
  } else if (term.kind == Index) {
    auto [min, max] = *findRange(term.getMap().getResult(0), loops);
    term.range = ConstantIntRanges::fromSigned(
        APInt(bits, min.getTuned(), /*isSigned=*/true),
        APInt(bits, max.getTuned(), /*isSigned=*/true));
  } else if (term.kind == Choice) {
    term.range = term.operands.front()->range;
    for (const Term *operand : term.operands)
      term.range = term.range->rangeUnion(*operand->range);
  } else if (auto op = dyn_cast_if_present<InferIntRangeInterface>(term.op);
             op && llvm::all_of(term.operands, [](const Term *operand) {
               return operand->range.has_value();
             })) {
    auto ranges = llvm::map_to_vector(term.operands, [](const Term *operand) {
      return IntegerValueRange(*operand->range);
    });
    op.inferResultRangesFromOptional(
        ranges, [&](Value, const IntegerValueRange &result) {
          if (!result.isUninitialized())
            term.range = result.getValue();
        });
  }
}

/// What tells a term from others, but for its operands.
static SmallVector<const void *, 8> getHead(const Term &term) {
  return {reinterpret_cast<const void *>(uintptr_t(term.kind)), // NOLINT
          term.type.getAsOpaquePointer(), term.attribute.getAsOpaquePointer(),
          term.tensor.getAsOpaquePointer(),
          term.op ? term.op->getName().getAsOpaquePointer() : nullptr};
}

const Term *TermPool::get(Term term) {
  if (term.op)
    term.attribute = term.op->getAttrDictionary();
  SmallVector<const void *, 8> key = getHead(term);
  llvm::append_range(key, term.operands);
  const Term *&entry = known[key];
  if (entry)
    return entry;

  term.loops = llvm::SmallBitVector(loops.size());
  if (isa_and_present<AffineMapAttr>(term.attribute))
    term.loops = getUnusedDimsBitVector(term.getMap()).flip();
  term.readsTensors = bool(term.tensor);
  for (const Term *operand : term.operands) {
    term.loops |= operand->loops;
    term.readsTensors |= operand->readsTensors;
  }
  if (term.type.isIntOrIndex())
    inferRange(term);
  if (std::optional<APInt> value = term.getInteger();
      value && term.kind != Constant)
    return entry = getConstant(IntegerAttr::get(term.type, *value));
  return entry = &terms.emplace_back(std::move(term));
}

const Term *TermPool::unify(unsigned loop, ArrayRef<const Term *> cases) {
  const Term *first = cases.front();
  if (llvm::all_equal(cases))
    return first;
  if (!llvm::all_of(cases, [&](const Term *other) {
        return getHead(*other) == getHead(*first) &&
               other->operands.size() == first->operands.size();
      }))
    return get({.kind = Choice,
                .type = first->type,
                .attribute = getMap(getAffineDimExpr(loop, context)),
                .operands = {cases.begin(), cases.end()}});

  // The operands of an op may share terms, which are then unified only once.
  SmallVector<const void *, 8> key = {
      getMap(getAffineDimExpr(loop, context)).getAsOpaquePointer()};
  llvm::append_range(key, cases);
  const Term *&entry = known[key];
  if (entry)
    return entry;
  Term common = *first;
  for (size_t i : llvm::seq(common.operands.size()))
    common.operands[i] =
        unify(loop, llvm::map_to_vector(cases, [&](const Term *each) {
                return each->operands[i];
              }));
  return entry = get(std::move(common));
}

Value autosched::castInteger(OpBuilder &builder, Value value, Type type) {
  return getValueOrCreateCastToIndexLike(builder, value.getLoc(), type, value);
}

Value TermEmitter::emit(const Term *term) {
  if (Value known = values.lookup(term))
    return known;
  Value value = create(*term);
  return values[term] = value;
}

Value TermEmitter::create(const Term &term) {
  auto operands = llvm::map_to_vector(
      term.operands, [&](const Term *operand) { return emit(operand); });
  ImplicitLocOpBuilder b(loc, map.getBody());
  auto getIndex = [&] {
    return map.getIndex(term.getMap().compose(loops).getResult(0));
  };
  switch (term.kind) {
  case Constant:
    return arith::ConstantOp::create(b, cast<TypedAttr>(term.attribute));
  case Index:
    return castInteger(b, getIndex(), term.type);
  case Read:
    return map.read(term.tensor, term.getMap().compose(loops));
  case Term::Kind::Op: {
    if (term.tensor)
      operands.insert(operands.begin(), term.tensor);
    Operation *copy = b.clone(*term.op);
    copy->setOperands(operands);
    return copy->getResult(0);
  }
  case Choice: {
    Value index = getIndex(), chosen = operands.front();
    for (int64_t i : llvm::seq<int64_t>(1, std::ssize(operands))) {
      if (operands[i] == operands[i - 1])
        continue;
      Value isReached =
          arith::CmpIOp::create(b, arith::CmpIPredicate::uge, index,
                                arith::ConstantIndexOp::create(b, i));
      chosen = arith::SelectOp::create(b, isReached, operands[i], chosen);
    }
    return chosen;
  }
  case Checked:
    b.clone(*term.op)->setOperands(operands[1]);
    return operands[0];
  case E2M1: {
    Value bits = castInteger(b, operands[0], b.getI4Type());
    Value code =
        arith::BitcastOp::create(b, b.getType<Float4E2M1FNType>(), bits);
    return arith::ExtFOp::create(b, term.type, code);
  }
  }
  llvm_unreachable("not a kind of term");
}
