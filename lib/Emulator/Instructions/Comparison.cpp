//===- Comparison.cpp - Comparisons of the vector ALU ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

using llvm::Twine;

namespace autosched::emulator {

// A predicate is the set of outcomes for which it holds: less (1), equal (2),
// greater (4) and unordered (8). That is also its place in these lists.
constexpr const char *integerPredicates[] = {"f",  "lt", "eq", "le",
                                             "gt", "ne", "ge", "t"};
constexpr const char *floatPredicates[] = {
    "f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
    "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

static void addComparison(OpcodeTable &table, const Twine &name,
                          const VectorOpcode &opcode) {
  table.add("v_cmp_" + name, opcode);
  table.add("v_cmpx_" + name, opcode.with(SetsExec));
}

/// Returns the bit of `v_cmp_class`: signalling NaN, quiet NaN, and then the
/// eight classes from negative infinity to positive infinity.
template <typename T>
static unsigned classify(T value) {
  auto bits = std::bit_cast<BitsOf<T>>(value);
  using Layout = FloatLayout<T>;
  BitsOf<T> magnitude = bits & ~Layout::sign;
  if (magnitude > Layout::exponent)
    return bits & Layout::quiet ? 1 : 0;
  unsigned distance = (magnitude != 0) + (magnitude > Layout::fraction) +
                      (magnitude == Layout::exponent);
  return bits & Layout::sign ? 5 - distance : 6 + distance;
}

template <typename T>
static void addType(OpcodeTable &table, const Twine &type) {
  VectorOpcode compare =
      lanewise([](T a, T b, U32 outcomes) -> bool {
        return outcomes & (a < b ? 1 : a == b ? 2 : a > b ? 4 : 8);
      }).with(ReadsParameter);
  for (const char *predicate :
       isFloat<T> ? llvm::ArrayRef(floatPredicates) : integerPredicates) {
    addComparison(table, predicate + type, compare);
    ++compare.parameter;
  }

  if constexpr (isFloat<T>)
    addComparison(table, "class" + type,
                  lanewise([](Raw<T> a, U32 classes) -> bool {
                    return classes >> classify(a.value) & 1;
                  }));
}

void addComparisonOpcodes(OpcodeTable &table) {
  addType<Half>(table, "_f16");
  addType<float>(table, "_f32");
  addType<double>(table, "_f64");
  addType<I16>(table, "_i16");
  addType<U16>(table, "_u16");
  addType<I32>(table, "_i32");
  addType<U32>(table, "_u32");
  addType<I64>(table, "_i64");
  addType<U64>(table, "_u64");
}

} // namespace autosched::emulator
