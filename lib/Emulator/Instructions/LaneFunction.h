//===- LaneFunction.h - Lifts a function of scalars to whole waves --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_LANEFUNCTION_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_LANEFUNCTION_H

#include "Bits.h"
#include "Decoder.h"
#include "Vectorized.h"

#include <bit>

namespace autosched::emulator {

constexpr unsigned maxSources = 4;

/// The registers of one vector operation, with all modifiers already applied.
/// A `bool` is a register that is zero where it is false.
struct LaneArguments {
  std::array<const Lanes *, maxSources> sources;
  Lanes *result;
  Lanes *flag;
  FloatMode mode;
  unsigned waveSize;
};

/// Computes all lanes, whether they are active or not.
using LaneFunction = void (*)(const LaneArguments &);

/// The result of an operation that also writes a lane mask, such as a carry.
template <typename T>
struct Flagged {
  T value;
  bool flag;
};

/// A float source or result that the denormal mode does not apply to.
template <typename T>
struct Raw {
  T value;
};
template <typename T>
constexpr ValueType typeOf<Raw<T>> = typeOf<T>;

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 2, U16,
                                  std::conditional_t<sizeof(T) == 4, U32, U64>>;

/// The fields of an IEEE float.
template <typename T>
struct FloatLayout {
  using Bits = BitsOf<T>;
  static constexpr unsigned fractionWidth = sizeof(T) == 2   ? 10
                                            : sizeof(T) == 4 ? 23
                                                             : 52;
  static constexpr Bits sign = Bits(1) << (bitWidth<T> - 1);
  static constexpr Bits fraction = (Bits(1) << fractionWidth) - 1;
  static constexpr Bits exponent = Bits(~(sign | fraction));
  static constexpr Bits quiet = Bits(1) << (fractionWidth - 1);
};

/// Replaces a denormal by a zero of its sign, unless told to keep it.
template <typename T>
[[gnu::always_inline]] inline T flush(T value, bool keep = false) {
  using Bits = BitsOf<T>;
  Bits bits = std::bit_cast<Bits>(value);
  Bits kept = keep ? Bits(~Bits(0)) : FloatLayout<T>::sign;
  return std::bit_cast<T>(
      Bits(bits & FloatLayout<T>::exponent ? bits : bits & kept));
}

namespace detail {

template <typename T>
[[gnu::always_inline]] inline T applyMode(T value, FloatMode mode) {
  if constexpr (isFloat<T>)
    return flush(value, sizeof(T) == 4 ? mode.keepsF32Denormals()
                                       : mode.keepsF16AndF64Denormals());
  else
    return value;
}

template <typename T>
[[gnu::always_inline]] inline T loadLane(const Lanes *lanes, size_t lane) {
  if constexpr (std::is_same_v<T, bool>)
    return lanes[0][lane] != 0;
  else if constexpr (sizeof(T) == 8)
    return std::bit_cast<T>(lanes[0][lane] | U64(lanes[1][lane]) << 32);
  else
    return std::bit_cast<T>(BitsOf<T>(lanes[0][lane]));
}

template <typename T>
[[gnu::always_inline]] inline void storeLane(Lanes *lanes, size_t lane,
                                             T value) {
  auto bits = std::bit_cast<BitsOf<T>>(value);
  lanes[0][lane] = bits;
  if constexpr (sizeof(T) == 8)
    lanes[1][lane] = bits >> 32;
}

template <typename T>
struct ResultTraits {
  using Value = T;
  static constexpr bool hasFlag = std::is_same_v<T, bool>;
};
template <typename T>
struct ResultTraits<Flagged<T>> {
  using Value = T;
  static constexpr bool hasFlag = true;
};

} // namespace detail

/// Runs the stateless `Function` on every lane. Its parameter types say how to
/// read the sources; floats are flushed as the wave's mode asks.
template <typename Function, typename Signature = decltype(+Function())>
struct Lifted;

template <typename Function, typename R, typename... Sources>
struct Lifted<Function, R (*)(Sources...)> {
  using Result = detail::ResultTraits<R>;
  static constexpr std::array<ValueType, sizeof...(Sources)> sourceTypes = {
      typeOf<Sources>...};

  [[gnu::always_inline]] static void run(const LaneArguments &arguments) {
    constexpr std::index_sequence_for<Sources...> indices;
    // With a constant mode, the compiler drops the flushing.
    constexpr bool usesMode = (isFloat<Sources> || ... || isFloat<R>);
    if (usesMode && arguments.mode.bits == keepAllDenormals.bits)
      runLanes(arguments, keepAllDenormals, indices);
    else
      runLanes(arguments, arguments.mode, indices);
  }

private:
  template <size_t... Index>
  [[gnu::always_inline]] static void runLanes(const LaneArguments &arguments,
                                              FloatMode mode,
                                              std::index_sequence<Index...>) {
    const Lanes *const in[] = {arguments.sources[Index]...};
    Lanes *result = arguments.result, *flag = arguments.flag;
    for (size_t first = 0, end = arguments.waveSize; first < end; first += 32) {
#pragma omp simd
      for (size_t offset = 0; offset < 32; ++offset)
        runLane(
            result, flag, mode, first + offset,
            detail::applyMode(
                detail::loadLane<Sources>(in[Index], first + offset), mode)...);
    }
  }

  [[gnu::always_inline]] static void runLane(Lanes *result, Lanes *flag,
                                             FloatMode mode, size_t lane,
                                             Sources... values) {
    R computed = Function()(values...);
    if constexpr (std::is_same_v<R, bool>) {
      (*flag)[lane] = computed;
    } else if constexpr (Result::hasFlag) {
      detail::storeLane(result, lane, detail::applyMode(computed.value, mode));
      (*flag)[lane] = computed.flag;
    } else {
      detail::storeLane(result, lane, detail::applyMode(computed, mode));
    }
  }
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_LANEFUNCTION_H
