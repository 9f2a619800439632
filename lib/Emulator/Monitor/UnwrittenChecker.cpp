//===- UnwrittenChecker.cpp - Follows unwritten words through registers ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "UnwrittenChecker.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace autosched::emulator {

/// Zero, and both ends of the range of each integer and float type, so that no
/// minimum, maximum or comparison hides all three.
constexpr uint16_t probes[] = {0, 0x7bff, 0xfbff};

/// One half of a register, in each lane. A scalar register has lane 0 alone.
using HalfValues = std::array<uint16_t, maxLanes>;

static bool isScalar(unsigned half) { return half < RegisterSpan::firstVector; }

static llvm::MutableArrayRef<uint32_t> getRegister(Wave &wave, unsigned half) {
  if (isScalar(half))
    return wave.s[half / 2];
  return {wave.v[(half - RegisterSpan::firstVector) / 2].data(), wave.size};
}

static HalfValues readHalf(Wave &wave, unsigned half) {
  HalfValues values = {};
  for (auto [value, word] : llvm::zip(values, getRegister(wave, half)))
    value = word >> half % 2 * 16;
  return values;
}

static void writeHalf(Wave &wave, unsigned half, const HalfValues &values) {
  unsigned shift = half % 2 * 16;
  for (auto [value, word] : llvm::zip(values, getRegister(wave, half)))
    word = (word & ~(0xffffu << shift)) | uint32_t(value) << shift;
}

/// What decides branches and active lanes without being named as an operand.
static auto getConditions(const Wave &wave) {
  return std::tuple(wave.scc, wave.getVcc(), wave.getExec(), wave.s[m0Index]);
}

uint64_t UnwrittenChecker::getLanes(unsigned half) const {
  auto known = halves.find(half);
  return known == halves.end() ? 0 : known->second.lanes;
}

void UnwrittenChecker::set(unsigned half, const Unwritten &unwritten) {
  if (unwritten.lanes)
    halves[half] = unwritten;
  else
    halves.erase(half);
}

void UnwrittenChecker::add(unsigned half, uint64_t lanes, const Action &load,
                           uint64_t address) {
  for (unsigned part : {half, half + 1})
    halves.try_emplace(part, Unwritten{0, &load, address})
        .first->second.lanes |= lanes;
}

void UnwrittenChecker::report(Wave &wave, const Unwritten &source) {
  wave.stop(fail(Code::LaunchFailure,
                 "unwritten memory: an operand depends on what '{0}' read at "
                 "global address {1:x}, {2}, which nothing has written",
                 wave.program->getText(source.load), source.address,
                 wave.memory->describe(source.address)),
            llvm::countr_zero(source.lanes));
}

void UnwrittenChecker::runArithmetic(const Action &action,
                                     llvm::ArrayRef<unsigned> used,
                                     Unwritten source, Wave &wave) {
  auto readAll = [&] {
    return llvm::map_to_vector<0>(
        used, [&](unsigned half) { return readHalf(wave, half); });
  };
  auto before = readAll();
  auto control = std::tuple(wave.s, wave.scc, wave.next);
  llvm::SmallVector<std::pair<decltype(before), decltype(getConditions(wave))>,
                    0>
      outcomes;
  for (uint16_t probe : probes) {
    for (auto [half, original] : llvm::zip(used, before)) {
      HalfValues values = original;
      uint64_t lanes = getLanes(half);
      for (unsigned lane = 0; lane < maxLanes; ++lane)
        values[lane] = lanes >> lane & 1 ? probe : values[lane];
      writeHalf(wave, half, values);
    }
    action.run(action.closure, wave);
    outcomes.emplace_back(readAll(), getConditions(wave));
    for (auto [half, original] : llvm::zip(used, before))
      writeHalf(wave, half, original);
    std::tie(wave.s, wave.scc, wave.next) = control;
  }

  action.run(action.closure, wave);
  for (auto [index, half] : llvm::enumerate(used)) {
    HalfValues actual = readHalf(wave, half);
    // The first operand is the result, whose old origin no longer counts.
    bool isOverwritten = half / 2 == used.front() / 2;
    Unwritten result = getLanes(half) && !isOverwritten ? halves[half] : source;
    result.lanes = 0;
    for (const auto &outcome : outcomes)
      for (unsigned lane = 0; lane < maxLanes; ++lane)
        result.lanes |= uint64_t(outcome.first[index][lane] != actual[lane])
                        << lane;
    set(half, result);
  }
  for (const auto &outcome : outcomes)
    if (outcome.second != getConditions(wave))
      return report(wave, source);
}

void UnwrittenChecker::run(const Action &action, const Effects &effects,
                           Wave &wave) {
  bool isArithmetic = effects.kind <= InstructionClass::Scalar;
  auto getActiveLanes = [&](unsigned half) {
    return isScalar(half) || isArithmetic ? allLanes : wave.getExec();
  };
  llvm::SmallVector<unsigned> used;
  Unwritten source;
  for (RegisterSpan span : effects.used) {
    for (unsigned half :
         llvm::seq<unsigned>(span.first, span.first + span.count)) {
      used.push_back(half);
      if (uint64_t lanes = getLanes(half) & getActiveLanes(half)) {
        source = halves[half];
        source.lanes = lanes;
      }
    }
  }
  if (source.lanes)
    return isArithmetic ? runArithmetic(action, used, source, wave)
                        : report(wave, source);

  RegisterSpan loaded = effects.loaded;
  for (unsigned half = loaded.first; half < loaded.first + loaded.count;
       ++half) {
    if (!getLanes(half))
      continue;
    Unwritten rest = halves[half];
    rest.lanes &= ~getActiveLanes(half);
    set(half, rest);
  }
  action.run(action.closure, wave);
}

} // namespace autosched::emulator
