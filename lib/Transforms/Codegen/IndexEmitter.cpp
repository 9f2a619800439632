//===- IndexEmitter.cpp - Turns indices into arithmetic -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexEmitter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

static Value createConstant(ImplicitLocOpBuilder &b, Type type, int64_t value) {
  return arith::ConstantOp::create(b, b.getIntegerAttr(type, value));
}

static Value createSum(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return arith::AddIOp::create(b, lhs, rhs, arith::IntegerOverflowFlags::nsw);
}

Index IndexEmitter::addVariable(Value value, const Index &size,
                                bool isPerThread) {
  Index index = algebra.createVariable(size);
  if (!index.isConstant())
    variables[index.terms.front().atom] = {
        value, static_cast<unsigned>(scopes.size() - 1), isPerThread};
  return index;
}

Index IndexEmitter::addSize(Value value, Interval range) {
  Index size = algebra.createSize(range);
  variables[size.terms.front().atom] = {value, /*depth=*/0,
                                        /*isPerThread=*/false};
  return size;
}

Index IndexEmitter::addLoaded(Value tensor, const Indices &element,
                              const Index &size, int64_t margin,
                              function_ref<Value()> load) {
  unsigned depth = 0;
  bool isPerThread = false;
  for (const Index &index : element) {
    depth = std::max(depth, getRank(index).first);
    isPerThread |= getRank(index).second;
  }
  auto [entry, isNew] = scopes[depth].loaded.try_emplace(
      {tensor.getAsOpaquePointer(), element, size, margin});
  Index &loaded = entry->second;
  if (!isNew)
    return loaded;

  // For a while that scope is the innermost, and ends at its cursor.
  std::vector<Scope> inner(std::make_move_iterator(scopes.begin() + depth + 1),
                           std::make_move_iterator(scopes.end()));
  scopes.resize(depth + 1);
  OpBuilder::InsertionGuard restore(builder);
  Operation *cursor = scopes.back().cursor;
  builder.setInsertionPoint(cursor);
  scopes.back().cursor = arith::ConstantIndexOp::create(builder, 0);

  Type wide = builder.getI64Type();
  Value value = load();
  if (value.getType() != wide)
    value = arith::ExtSIOp::create(builder, wide, value);
  Value last =
      arith::IndexCastOp::create(builder, wide, emit(size + (margin - 1)));
  value = arith::MaxSIOp::create(builder,
                                 arith::MinSIOp::create(builder, value, last),
                                 createConstant(builder, wide, -margin));
  value = builder.createOrFold<arith::AddIOp>(
      value, createConstant(builder, wide, margin));
  loaded = addVariable(value, size + 2 * margin, isPerThread) - margin;

  std::exchange(scopes.back().cursor, cursor)->erase();
  Index result = loaded;
  llvm::move(inner, std::back_inserter(scopes));
  return result;
}

void IndexEmitter::openScope() {
  scopes.push_back({arith::ConstantIndexOp::create(builder, 0), {}});
}

void IndexEmitter::closeScope() {
  scopes.back().cursor->erase();
  scopes.pop_back();
}

void IndexEmitter::advance() {
  scopes.back().cursor->remove();
  builder.insert(scopes.back().cursor);
}

ImplicitLocOpBuilder IndexEmitter::at(unsigned depth) const {
  return {builder.getLoc(), scopes[depth].cursor};
}

std::pair<unsigned, bool> IndexEmitter::getRank(const Index &index) const {
  std::pair<unsigned, bool> rank;
  algebra.walk(index, [&](AtomId atom) {
    if (auto found = variables.find(atom); found != variables.end()) {
      rank.first = std::max(rank.first, found->second.depth);
      rank.second |= found->second.isPerThread;
    }
  });
  return rank;
}

IntegerType IndexEmitter::getType(const Index &index) const {
  // No partial sum exceeds the sum of the terms' magnitudes.
  auto fits = [&](const Index &sum) {
    int64_t bound = std::abs(sum.constant);
    for (auto [atom, factor] : sum.terms) {
      Interval range = algebra.getAtom(atom).range;
      bound +=
          std::abs(factor) * std::max({-range.low, range.high, int64_t(1)});
    }
    return llvm::isInt<32>(bound);
  };
  bool allFit = fits(index), isDynamic = false;
  algebra.walk(index, [&](AtomId id) {
    const Atom &atom = algebra.getAtom(id);
    allFit &= fits(atom.operand) && fits(atom.other);
    isDynamic |= atom.isDynamic;
  });
  // The host refuses dynamic tensors that would need more.
  return builder.getIntegerType(allFit || isDynamic ? 32 : 64);
}

/// Divides by one multiplication and a shift, if 32 bits are enough for that.
/// LLVM would divide in 8 or 16 bits, which takes GPUs several conversions.
static Value divideSmall(ImplicitLocOpBuilder &b, const IndexAlgebra &algebra,
                         const Atom &atom, Value dividend) {
  int64_t divisor = atom.other.constant;
  int64_t largest = algebra.getRange(atom.operand).high;
  if (atom.isDynamic || llvm::isPowerOf2_64(divisor) || largest > UINT16_MAX)
    return {};
  for (int64_t shift = 1; shift < 31; ++shift) {
    int64_t one = int64_t(1) << shift;
    int64_t inverse = llvm::divideCeilSigned(one, divisor);
    if ((inverse * divisor - one) * largest >= one ||
        inverse * largest > INT32_MAX)
      continue;
    Type type = dividend.getType();
    Value product =
        arith::MulIOp::create(b, dividend, createConstant(b, type, inverse));
    return arith::ShRUIOp::create(b, product, createConstant(b, type, shift));
  }
  return {};
}

/// Rounds down, if the dividend may be negative.
static Value divideSigned(ImplicitLocOpBuilder &b, const IndexAlgebra &algebra,
                          const Atom &atom, Value dividend) {
  if (!atom.other.isConstant() || algebra.getRange(atom.operand).low >= 0)
    return {};
  Type type = dividend.getType();
  int64_t divisor = atom.other.constant;
  Value isNegative = arith::CmpIOp::create(
      b, arith::CmpIPredicate::slt, dividend, createConstant(b, type, 0));
  Value lowered =
      arith::SubIOp::create(b, dividend, createConstant(b, type, divisor - 1));
  return arith::DivSIOp::create(
      b, arith::SelectOp::create(b, isNegative, lowered, dividend),
      createConstant(b, type, divisor));
}

Value IndexEmitter::emitAtom(AtomId id, IntegerType type) {
  const Atom &atom = algebra.getAtom(id);
  if (atom.kind == Atom::Kind::Variable) {
    Variable variable = variables.at(id);
    ImplicitLocOpBuilder b = at(variable.depth);
    if (variable.value.getType() == type)
      return variable.value;
    if (variable.value.getType().isIndex())
      return arith::IndexCastUIOp::create(b, type, variable.value);
    if (type.getWidth() == 64)
      return arith::ExtUIOp::create(b, type, variable.value);
    return arith::TruncIOp::create(b, type, variable.value);
  }
  Value operand = emitSum(atom.operand, type),
        other = emitSum(atom.other, type);
  ImplicitLocOpBuilder b =
      at(std::max(getRank(atom.operand).first, getRank(atom.other).first));
  if (atom.kind == Atom::Kind::Product)
    return arith::MulIOp::create(b, operand, other);
  if (atom.kind == Atom::Kind::Min)
    return arith::MinSIOp::create(b, operand, other);
  if (atom.kind == Atom::Kind::Xor)
    return arith::XOrIOp::create(b, operand, other);
  // Lanes that are masked off divide too, even by an extent of zero.
  if (!atom.other.isConstant())
    other = arith::MaxSIOp::create(b, other, createConstant(b, type, 1));
  Value quotient = divideSigned(b, algebra, atom, operand);
  if (quotient || (quotient = divideSmall(b, algebra, atom, operand)))
    return atom.kind == Atom::Kind::FloorDiv
               ? quotient
               : arith::SubIOp::create(
                     b, operand, arith::MulIOp::create(b, quotient, other));
  if (atom.kind == Atom::Kind::FloorDiv)
    return arith::DivUIOp::create(b, operand, other);
  return arith::RemUIOp::create(b, operand, other);
}

Value IndexEmitter::emitSum(const Index &index, IntegerType type) {
  unsigned depth = getRank(index).first;
  Value &result = scopes[depth].emitted[{type.getWidth(), index}];
  if (result)
    return result;
  ImplicitLocOpBuilder b = at(depth);
  if (index.isConstant())
    return result = createConstant(b, type, index.constant);

  auto getTermRank = [&](Index::Term term) {
    Index alone;
    alone.terms.push_back(term);
    return getRank(alone);
  };
  // Split off the terms of the highest rank, else the constant, else one term.
  const auto *highest = llvm::max_element(index.terms, [&](auto lhs, auto rhs) {
    return getTermRank(lhs) < getTermRank(rhs);
  });
  Index last;
  llvm::copy_if(index.terms, std::back_inserter(last.terms), [&](auto term) {
    return getTermRank(term) == getTermRank(*highest);
  });
  if (last.terms.size() == index.terms.size() && index.constant != 0)
    last = index.constant;
  else if (last.terms.size() == index.terms.size())
    last.terms = {index.terms.back()};

  if (last != index) {
    Value first = emitSum(index - last, type);
    return result = createSum(b, first, emitSum(last, type));
  }
  auto [atom, factor] = index.terms.front();
  if (factor == 1)
    return result = emitAtom(atom, type);
  last.terms.front().factor = 1;
  Value operand = emitSum(last, type);
  return result =
             arith::MulIOp::create(b, operand, createConstant(b, type, factor),
                                   arith::IntegerOverflowFlags::nsw);
}

Value IndexEmitter::emit(const Index &index) {
  Value value = emitSum(index, getType(index));
  ImplicitLocOpBuilder b = at(getRank(index).first);
  return arith::IndexCastOp::create(b, b.getIndexType(), value);
}

Value IndexEmitter::emitOffset(const Index &offset, int64_t size,
                               ArrayRef<Index> guard) {
  IntegerType type =
      llvm::isInt<32>(size) ? getType(offset) : builder.getI64Type();
  // A constant that is added last can become part of the instruction.
  int64_t displacement = 0;
  if (guard.empty() && algebra.getRange(offset.withoutConstant()).low >= 0 &&
      offset.constant > 0)
    displacement = offset.constant;
  Value value = emitSum(offset - displacement, type);
  unsigned depth = getRank(offset).first;
  for (const Index &margin : guard)
    depth = std::max(depth, getRank(margin).first);
  ImplicitLocOpBuilder b = at(depth);
  if (!guard.empty()) {
    Value holds = emitGuard(guard);
    value =
        arith::SelectOp::create(b, holds, value, createConstant(b, type, 0));
  }
  value = arith::IndexCastUIOp::create(b, b.getIndexType(), value);
  if (displacement == 0)
    return value;
  b = at(scopes.size() - 1);
  return createSum(b, value, createConstant(b, value.getType(), displacement));
}

Index IndexEmitter::getUniformSteps(const Index &index) const {
  Index steps;
  for (Index::Term term : index.terms) {
    Index alone;
    alone.terms.push_back(term);
    if (auto [depth, isPerThread] = getRank(alone); depth > 0 && !isPerThread)
      steps = steps + alone;
  }
  return steps;
}

Value IndexEmitter::emitOffsetInParts(const Index &offset, int64_t size) {
  Index steps = getUniformSteps(offset);
  std::array<Index, 3> parts = {offset.withoutConstant() - steps, steps,
                                offset.constant};
  if (steps == 0 || llvm::any_of(parts, [&](const Index &part) {
        return algebra.getRange(part).low < 0;
      }))
    return emitOffset(offset, size);
  Value sum = emitOffset(parts.front(), size);
  for (const Index &part : llvm::drop_begin(parts)) {
    Value term = emitOffset(part, size);
    ImplicitLocOpBuilder b = at(scopes.size() - 1);
    sum = b.createOrFold<arith::AddIOp>(sum, term,
                                        arith::IntegerOverflowFlags::nsw |
                                            arith::IntegerOverflowFlags::nuw);
  }
  return sum;
}

IndexEmitter::BufferOffset IndexEmitter::emitBufferOffset(const Index &offset,
                                                          int64_t size,
                                                          ArrayRef<Index> guard,
                                                          int64_t outside) {
  Index scalar = getUniformSteps(offset);
  // Chips differ in how they check a sum whose parts lie outside.
  Interval reach = algebra.getRange(scalar);
  if (reach.low < 0 || reach.high >= size ||
      algebra.getRange(offset - scalar).low < 0)
    scalar = 0;

  auto emitNarrow = [&](const Index &index) {
    Value value = emitInteger(index);
    return value.getType().isInteger(32) ? value
                                         : at(getRank(index).first)
                                               .createOrFold<arith::TruncIOp>(
                                                   builder.getI32Type(), value);
  };
  BufferOffset result{emitNarrow(offset - scalar),
                      scalar == 0 ? Value() : emitNarrow(scalar)};
  if (guard.empty())
    return result;
  unsigned depth = getRank(offset - scalar).first;
  for (const Index &margin : guard)
    depth = std::max(depth, getRank(margin).first);
  Value holds = emitGuard(guard);
  ImplicitLocOpBuilder b = at(depth);
  result.vector = arith::SelectOp::create(
      b, holds, result.vector,
      arith::ConstantIntOp::create(b, static_cast<int32_t>(outside), 32));
  return result;
}

Value IndexEmitter::emitCondition(const Index &margin) {
  // Both bounds of a range compare the same value, so LLVM merges them.
  bool isUpperBound = !margin.isConstant() && margin.terms.front().factor < 0;
  Index index = margin.withoutConstant() * (isUpperBound ? -1 : 1);
  IntegerType type = getType(margin);
  Value value = emitSum(index, type);
  // A dynamic index has 32 bits even where its bound needs more.
  int64_t bound = std::clamp(isUpperBound ? margin.constant : -margin.constant,
                             llvm::minIntN(type.getWidth()),
                             llvm::maxIntN(type.getWidth()));
  ImplicitLocOpBuilder b = at(getRank(margin).first);
  return arith::CmpIOp::create(
      b, isUpperBound ? arith::CmpIPredicate::sle : arith::CmpIPredicate::sge,
      value, createConstant(b, type, bound));
}

Value IndexEmitter::emitIsInside(const Index &index, const Index &size) {
  IntegerType type = getType(index - size);
  Value value = emitSum(index, type), end = emitSum(size, type);
  ImplicitLocOpBuilder b = at(getRank(index).first);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, value, end);
}

Value IndexEmitter::emitGuard(ArrayRef<Index> guard) {
  Guard sorted(guard);
  llvm::sort(sorted, [&](const Index &lhs, const Index &rhs) {
    return getRank(lhs) != getRank(rhs) ? getRank(lhs) < getRank(rhs)
                                        : lhs < rhs;
  });
  Value all;
  while (!sorted.empty()) {
    Index margin = *sorted.begin();
    sorted.erase(sorted.begin());
    // LLVM merges the two bounds of a range only if they are constants.
    Index *opposite = llvm::find_if(sorted, [&](const Index &other) {
      Index width = margin + other;
      return !width.isConstant() && algebra.isSize(width) &&
             !algebra.isSize(margin);
    });
    Value holds;
    if (opposite == sorted.end()) {
      holds = emitCondition(margin);
    } else {
      bool isLower = margin.terms.size() < opposite->terms.size();
      holds = emitIsInside(isLower ? margin : *opposite,
                           algebra.max(margin + *opposite + 1, 0));
      sorted.erase(opposite);
    }
    ImplicitLocOpBuilder b = at(getRank(margin).first);
    all = all ? arith::AndIOp::create(b, all, holds) : holds;
  }
  return all;
}
