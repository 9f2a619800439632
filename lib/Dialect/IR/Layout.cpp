//===- Layout.cpp - Which thread holds which element of a tile ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace autosched;

int64_t autosched::countValues(ArrayRef<Digit> digits) {
  int64_t count = 1;
  for (const Digit &digit : digits)
    count *= digit.radix;
  return count;
}

Digits autosched::getDigitsAlong(ArrayRef<Digit> digits, int64_t dim) {
  return filter_to_vector<6>(
      digits, [&](const Digit &digit) { return digit.isAlong(dim); });
}

/// Drops the digits that have one value, and joins those that count as one.
static Digits simplify(ArrayRef<Digit> digits) {
  Digits result;
  for (Digit digit : digits) {
    if (digit.radix == 1)
      continue;
    if (!result.empty() && result.back().dim == digit.dim &&
        result.back().stride == digit.stride * digit.radix)
      digit.radix *= result.pop_back_val().radix;
    result.push_back(digit);
  }
  return result;
}

std::optional<Digits> autosched::cutDigits(ArrayRef<Digit> digits,
                                           int64_t weight, int64_t radix) {
  Digits result;
  int64_t end = countValues(digits);
  for (const Digit &digit : simplify(digits)) {
    int64_t start = end / digit.radix;
    int64_t low = std::max(start, weight), high = std::min(end, weight * radix);
    if (low < high) {
      if (low % start != 0 || high % low != 0 || end % high != 0)
        return std::nullopt;
      result.push_back({high / low, digit.dim, digit.stride * (low / start)});
    }
    end = start;
  }
  if (countValues(result) != radix)
    return std::nullopt;
  return result;
}

static void dropOnes(Digits &digits) {
  erase_if(digits, [](const Digit &digit) { return digit.radix == 1; });
}

Layout Layout::getBlocked(ArrayRef<int64_t> shape, ArrayRef<int64_t> threads,
                          ArrayRef<int64_t> piece, ArrayRef<int64_t> cluster) {
  Layout layout;
  Digits inCluster;
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    int64_t period = threads[dim] * piece[dim];
    layout.registers.append(
        {{shape[dim] / period, dim, period}, {piece[dim], dim, 1}});
    layout.threads.push_back(
        {threads[dim] / cluster[dim], dim, cluster[dim] * piece[dim]});
    inCluster.push_back({cluster[dim], dim, piece[dim]});
  }
  layout.threads.append(inCluster);
  dropOnes(layout.registers);
  dropOnes(layout.threads);
  return layout;
}

Layout Layout::getCyclic(ArrayRef<int64_t> shape, int64_t along, int64_t vector,
                         int64_t run, int64_t depth) {
  int64_t rank = std::ssize(shape);
  int64_t across = along == rank - 1 ? rank - 2 : rank - 1;
  Layout layout{.threads = {{shape[along] / vector / run, along, vector * run}},
                .isCyclic = true};
  for (int64_t dim = 0; dim < rank; ++dim)
    if (int64_t rows = dim == across ? depth : 1; dim != along)
      layout.threads.push_back({shape[dim] / rows, dim, rows});
  dropOnes(layout.threads);
  layout.threads.push_back({run, along, vector});
  if (depth > 1)
    layout.registers.push_back({depth, across, 1});
  layout.registers.push_back({vector, along, 1});
  return layout;
}

bool Layout::covers(ArrayRef<int64_t> shape) const {
  Digits digits = registers;
  digits.append(threads);
  sort(digits, [](const Digit &lhs, const Digit &rhs) {
    return std::pair(lhs.stride, lhs.radix) < std::pair(rhs.stride, rhs.radix);
  });
  SmallVector<int64_t> covered(shape.size(), 1);
  for (const Digit &digit : digits) {
    if (digit.isReplicas())
      continue;
    if (digit.dim >= std::ssize(shape) || digit.stride != covered[digit.dim])
      return false;
    covered[digit.dim] *= digit.radix;
  }
  return shape == ArrayRef(covered);
}

int64_t Layout::getContiguous(int64_t dim) const {
  if (registers.empty() || !registers.back().isAlong(dim) ||
      registers.back().stride != 1)
    return 1;
  return registers.back().radix;
}

SmallVector<int64_t> Layout::getOffset(int64_t number, size_t rank) const {
  SmallVector<int64_t> offset(rank);
  for (const Digit &digit : reverse(registers)) {
    offset[digit.dim] += number % digit.radix * digit.stride;
    number /= digit.radix;
  }
  return offset;
}

int64_t Layout::findRegister(ArrayRef<int64_t> offset) const {
  int64_t number = 0;
  for (auto [radix, dim, stride] : registers)
    number = number * radix + offset[dim] / stride % radix;
  return number;
}

Layout Layout::slice(ArrayRef<int64_t> kept) const {
  auto renumber = [&](const Digit &digit) -> Digit {
    int64_t dim = find(kept, digit.dim) - kept.begin();
    if (digit.isReplicas() || dim == std::ssize(kept))
      return Digit::replicas(digit.radix);
    return {digit.radix, dim, digit.stride};
  };
  Layout result{map_to_vector<6>(registers, renumber),
                map_to_vector<6>(threads, renumber)};
  erase_if(result.registers, std::mem_fn(&Digit::isReplicas));
  return result;
}

std::optional<Layout> Layout::split(int64_t dim, int64_t group) const {
  Layout result;
  for (Digits Layout::*list : {&Layout::registers, &Layout::threads})
    for (Digit digit : this->*list) {
      if (int64_t end = digit.stride * digit.radix;
          digit.isAlong(dim) && digit.stride < group && group < end) {
        if (group % digit.stride != 0 || end % group != 0)
          return std::nullopt;
        (result.*list).push_back({end / group, dim, group});
        digit.radix = group / digit.stride;
      }
      (result.*list).push_back(digit);
    }
  return result;
}

std::optional<Layout> Layout::fold(int64_t dim, int64_t group) const {
  std::optional<Layout> result = split(dim, group);
  if (!result)
    return std::nullopt;
  for (Digit &digit : concat<Digit>(result->registers, result->threads))
    if (digit.isAlong(dim))
      digit = digit.stride < group
                  ? Digit::replicas(digit.radix)
                  : Digit{digit.radix, dim, digit.stride / group};
  erase_if(result->registers, std::mem_fn(&Digit::isReplicas));
  return result;
}

std::optional<SmallVector<int64_t>>
Layout::getFoldedLanes(int64_t dim, int64_t group, int64_t waveSize) const {
  std::optional<Layout> parts = split(dim, group);
  if (!parts)
    return std::nullopt;
  SmallVector<int64_t> bits;
  int64_t weight = 1;
  for (const Digit &digit : reverse(parts->threads)) {
    int64_t end = weight * digit.radix;
    if (digit.isAlong(dim) && digit.stride < group) {
      if (!isPowerOf2_64(end) || end > waveSize)
        return std::nullopt;
      for (int64_t bit = weight; bit < end; bit *= 2)
        bits.push_back(bit);
    }
    weight = end;
  }
  return bits;
}

std::optional<SmallVector<int64_t>> autosched::findExchange(const Layout &from,
                                                            const Layout &to,
                                                            int64_t waveSize) {
  int64_t threads = countValues(from.threads);
  if (from.isCyclic || to.isCyclic || threads != countValues(to.threads))
    return std::nullopt;
  // A lane can gather from its neighbours what they do not differ in
  // afterwards, or trade with them half of its registers.
  auto isInRegisters = [&](const Digits &digit) {
    return any_of(seq<int64_t>(1, countValues(from.registers)),
                  [&](int64_t weight) {
                    return cutDigits(from.registers, weight, 2) == digit;
                  });
  };
  SmallVector<int64_t> bits;
  for (int64_t bit = 1;; bit *= 2) {
    if (cutDigits(from.threads, bit, threads / bit) ==
        cutDigits(to.threads, bit, threads / bit))
      return bits;
    std::optional<Digits> has = cutDigits(from.threads, bit, 2);
    std::optional<Digits> needs = cutDigits(to.threads, bit, 2);
    if (bit == waveSize || !has || !needs)
      return std::nullopt;
    if (has == needs)
      continue;
    if (has->front().isReplicas() ||
        !(needs->front().isReplicas() || isInRegisters(*needs)))
      return std::nullopt;
    bits.push_back(bit);
  }
}
