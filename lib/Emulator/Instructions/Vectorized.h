//===- Vectorized.h - Picks the host's widest vector instructions ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTORIZED_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTORIZED_H

#include "Wave.h"

namespace autosched::emulator {

namespace detail {
template <auto Function>
struct Clones;

template <typename R, typename... Arguments, R (*Function)(Arguments...)>
struct Clones<Function> {
  static R baseline(Arguments... arguments) { return Function(arguments...); }
#ifdef __x86_64__
  [[gnu::target("avx2,fma,f16c")]] static R avx2(Arguments... arguments) {
    return Function(arguments...);
  }
  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma,f16c")]] static R
  avx512(Arguments... arguments) {
    return Function(arguments...);
  }
#endif
};
} // namespace detail

/// Returns `Function` as compiled for this host. Only what is inlined into it
/// gains, so it and the loops that it calls are `always_inline`. This is what
/// `target_clones` does, but that attribute does not apply to templates.
template <auto Function>
auto *getVectorized() {
  using Clones = detail::Clones<Function>;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl"))
    return Clones::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return Clones::avx2;
#endif
  return Clones::baseline;
}

/// Heads a loop over all lanes in which no lane depends on another.
#define AUTOSCHED_FOR_LANES(lane)                                              \
  _Pragma("omp simd") for (unsigned lane = 0; lane < maxLanes; ++lane)

/// Turns a lane mask into a register of all ones or all zeros in each lane.
[[gnu::always_inline]] inline void expandMask(uint64_t mask, Lanes &lanes) {
  uint32_t low = mask, high = mask >> 32;
  AUTOSCHED_FOR_LANES (lane)
    lanes[lane] = -((lane < 32 ? low : high) >> lane % 32 & 1);
}

/// Copies the lanes of `mask`.
[[gnu::always_inline]] inline void copyLanes(const Lanes &from, Lanes &to,
                                             uint64_t mask) {
  if (mask == allLanes) {
    to = from;
    return;
  }
  Lanes selected;
  expandMask(mask, selected);
  AUTOSCHED_FOR_LANES (lane)
    to[lane] = (from[lane] & selected[lane]) | (to[lane] & ~selected[lane]);
}

/// Calls `body` with each lane of `mask`, lowest first.
template <typename Body>
[[gnu::always_inline]] inline void forActiveLanes(uint64_t mask, Body body) {
  for (; mask; mask &= mask - 1)
    body(unsigned(llvm::countr_zero(mask)));
}

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTORIZED_H
