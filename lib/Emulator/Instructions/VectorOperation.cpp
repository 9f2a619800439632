//===- VectorOperation.cpp - Executes the vector ALU ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOperation.h"

namespace autosched::emulator {

[[gnu::always_inline]] static inline void applyModifiers(const Source &source,
                                                         Lanes *value) {
  if (!source.field.isWhole()) {
    unsigned right = 32 - source.field.bits, left = right - source.field.shift;
    U32 kept = source.signExtend ? ~0u : ~0u >> right;
    AUTOSCHED_FOR_LANES (lane)
      value[0][lane] = I32(value[0][lane] << left) >> right & kept;
  }
  if (source.absolute || source.negate || source.negateLowHalf) {
    U32 sign = source.type.bits == 16 ? 0x8000 : 0x80000000;
    U32 kept = source.absolute ? ~sign : ~0u;
    U32 flipped =
        (source.negate ? sign : 0) | (source.negateLowHalf ? 0x8000 : 0);
    Lanes &top = value[source.type.getDwords() - 1];
    AUTOSCHED_FOR_LANES (lane)
      top[lane] = (top[lane] & kept) ^ flipped;
  }
  if (source.halfToFloat) {
    AUTOSCHED_FOR_LANES (lane)
      detail::storeLane(value, lane,
                        float(detail::loadLane<Half>(value, lane)));
  }
}

/// Returns the source's registers, or its value in `buffer`.
[[gnu::always_inline]] static inline const Lanes *fetch(const Wave &wave,
                                                        const Source &source,
                                                        const Lanes *registers,
                                                        Lanes *buffer) {
  if (source.operand.isVector() && !source.hasModifiers())
    return registers;
  if (source.type.isMask()) {
    expandMask(wave.read(source.operand), *buffer);
    return buffer;
  }
  for (unsigned dword = 0; dword < source.type.getDwords(); ++dword) {
    if (source.operand.isVector()) {
      buffer[dword] = registers[dword];
      continue;
    }
    U32 value = wave.read(source.operand) >> 32 * dword;
    AUTOSCHED_FOR_LANES (lane)
      buffer[dword][lane] = value;
  }
  applyModifiers(source, buffer);
  return buffer;
}

/// Gathers the first source, and returns the lanes to be written.
static U64 permute(const Wave &wave, const VectorOperation &operation,
                   Lanes *permuted) {
  const LanePermutation &permutation = *operation.permutation;
  const Operand &source = operation.sources[0].operand;
  U64 exec = wave.getExec(), written = exec & permutation.writtenLanes;
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    int8_t from = permutation.sourceLane[lane];
    bool isValid = from != LanePermutation::none &&
                   (permutation.readsInactive || exec >> from & 1);
    for (unsigned dword = 0; dword < source.dwords; ++dword)
      permuted[dword][lane] = isValid ? wave.v[source.index + dword][from] : 0;
    if (!isValid && !permutation.readsZero)
      written &= ~(U64(1) << lane);
  }
  return written;
}

template <typename T>
static void clampLanes(Lanes *value) {
  for (unsigned lane = 0; lane < maxLanes; ++lane) {
    T x = detail::loadLane<T>(value, lane);
    // NaN becomes zero.
    detail::storeLane(value, lane, x > T(0) ? std::min(x, T(1)) : T(0));
  }
}

namespace {
/// What an operation computed and has not yet written.
struct Outcome {
  Lanes value[2];
  Lanes flag;
  U64 writtenLanes;
};
} // namespace

/// Runs the lane function, with `result` as its destination.
[[gnu::always_inline]] static inline void
evaluate(const Wave &wave, const VectorOperation &operation, Lanes *result,
         Outcome &outcome) {
  Lanes buffers[maxSources][2], permuted[2];
  LaneArguments arguments = {{}, result, &outcome.flag, wave.mode, wave.size};
  outcome.writtenLanes = operation.permutation
                             ? permute(wave, operation, permuted)
                             : wave.getExec();
  for (unsigned index = 0; index < operation.sourceCount; ++index) {
    const Source &source = operation.sources[index];
    const Lanes *registers = index == 0 && operation.permutation
                                 ? permuted
                                 : &wave.v[source.operand.index];
    arguments.sources[index] = fetch(wave, source, registers, buffers[index]);
  }
  operation.function(arguments);
}

[[gnu::always_inline]] static inline void
commitValue(Wave &wave, const VectorOperation &operation, Outcome &outcome) {
  Lanes *destination = &wave.v[operation.destination->index];
  Lanes *value = outcome.value;
  if (operation.clamp) {
    unsigned bits = operation.type.bits;
    (bits == 16   ? clampLanes<Half>
     : bits == 32 ? clampLanes<float>
                  : clampLanes<double>)(value);
  }
  if (Field field = operation.field; !field.isWhole()) {
    using Rest = VectorOperation::Rest;
    unsigned left = 32 - field.bits, right = left - field.shift;
    U32 inside = ~0u << left >> right;
    U32 fromValue = operation.rest == Rest::SignExtend ? ~0u : inside;
    U32 fromOld = operation.rest == Rest::Keep ? ~inside : 0;
    AUTOSCHED_FOR_LANES (lane)
      value[0][lane] = (I32(value[0][lane] << left) >> right & fromValue) |
                       (destination[0][lane] & fromOld);
  }
  for (unsigned dword = 0; dword < operation.destination->dwords; ++dword)
    copyLanes(value[dword], destination[dword], outcome.writtenLanes);
}

[[gnu::always_inline]] static inline void
commitFlag(Wave &wave, const VectorOperation &operation,
           const Outcome &outcome) {
  U32 low = 0, high = 0;
#pragma omp simd reduction(| : low, high)
  for (unsigned lane = 0; lane < 32; ++lane) {
    low |= outcome.flag[lane] << lane;
    high |= outcome.flag[lane + 32] << lane;
  }
  U64 mask = (low | U64(high) << 32) & outcome.writtenLanes;
  wave.write(*operation.flagDestination, mask);
  if (operation.flagSetsExec)
    wave.writePair(execIndex, mask);
}

/// Whether, with all lanes active, the lane function may write the destination.
static bool hasPlainResult(const VectorOperation &operation) {
  return operation.destination && operation.field.isWhole() &&
         !operation.clamp && !operation.permutation;
}

/// Adds m0 to register numbers. Out of range, a source is v0 and a write is
/// dropped.
static VectorOperation applyIndexing(const Wave &wave,
                                     VectorOperation operation) {
  unsigned operands = operation.indexedOperands | wave.indexedOperands;
  U32 offset = wave.s[m0Index] & (operation.indexedOperands ? ~0u : 0xff);
  auto advance = [&](Operand &operand) {
    U32 index = operand.index + offset;
    bool inRange = index <= firstAgprIndex - operand.dwords;
    operand.index = inRange ? index : 0;
    return inRange;
  };
  for (unsigned index = 0; index < 3; ++index)
    if (operands >> index & 1 && operation.sources[index].operand.isVector())
      advance(operation.sources[index].operand);
  if (operands & indexedDestination && operation.destination &&
      !advance(*operation.destination))
    operation.destination.reset();
  return operation;
}

[[gnu::always_inline]] static inline void runOperation(const void *closure,
                                                       Wave &wave) {
  const auto *operation = static_cast<const VectorOperation *>(closure);
  std::optional<VectorOperation> indexed;
  if (operation->indexedOperands | wave.indexedOperands) [[unlikely]]
    operation = &indexed.emplace(applyIndexing(wave, *operation));

  Outcome outcome;
  bool inPlace = wave.isFull() && hasPlainResult(*operation);
  evaluate(wave, *operation,
           inPlace ? &wave.v[operation->destination->index] : outcome.value,
           outcome);
  if (operation->destination && !inPlace)
    commitValue(wave, *operation, outcome);
  if (operation->flagDestination)
    commitFlag(wave, *operation, outcome);
}

using OperationPair = std::array<VectorOperation, 2>;

[[gnu::always_inline]] static inline void runPair(const void *closure,
                                                  Wave &wave) {
  const auto &pair = *static_cast<const OperationPair *>(closure);
  if (wave.indexedOperands)
    return wave.stop(
        fail(Code::LaunchFailure, "unsupported with register indexing"));
  Outcome outcomes[2];
  for (unsigned part = 0; part < 2; ++part)
    evaluate(wave, pair[part], outcomes[part].value, outcomes[part]);
  for (unsigned part = 0; part < 2; ++part)
    commitValue(wave, pair[part], outcomes[part]);
}

namespace {
/// An operation from plain vector registers to others. Inner loops consist of
/// these, so they get a form that is small and has nothing to decide.
struct PlainOperation {
  LaneFunction function;
  std::array<U16, maxSources> sources;
  U16 destination;

  static std::optional<PlainOperation> get(const VectorOperation &operation) {
    if (!hasPlainResult(operation) || operation.flagDestination ||
        operation.indexedOperands)
      return std::nullopt;
    PlainOperation plain = {
        operation.function, {}, operation.destination->index};
    for (unsigned index = 0; index < operation.sourceCount; ++index) {
      const Source &source = operation.sources[index];
      if (!source.operand.isVector() || source.hasModifiers())
        return std::nullopt;
      plain.sources[index] = source.operand.index;
    }
    return plain;
  }

  void run(Wave &wave) const {
    Lanes *v = wave.v.data();
    function({{v + sources[0], v + sources[1], v + sources[2], v + sources[3]},
              v + destination,
              nullptr,
              wave.mode,
              wave.size});
  }
};
} // namespace

/// Runs `parts` in turn if all lanes are active, and `general` otherwise.
template <size_t Count>
static Action emitPlain(Decoder &decoder,
                        std::array<PlainOperation, Count> parts,
                        Action general) {
  return decoder.emit([=](Wave &wave) {
    if (!wave.isFull() || wave.indexedOperands)
      return general.run(general.closure, wave);
    for (const PlainOperation &part : parts)
      part.run(wave);
  });
}

Action emitOperation(Decoder &decoder, const VectorOperation &operation) {
  Action general = {getVectorized<runOperation>(), decoder.store(operation)};
  if (std::optional<PlainOperation> plain = PlainOperation::get(operation))
    return emitPlain<1>(decoder, {*plain}, general);
  return general;
}

Action emitScalarOperation(Decoder &decoder, const VectorOperation &operation) {
  return decoder.emit([=](Wave &wave) {
    Outcome outcome;
    evaluate(wave, operation, outcome.value, outcome);
    if (operation.destination)
      wave.write(*operation.destination, outcome.value[0][0]);
    else
      wave.scc = outcome.flag[0];
  });
}

Action emitOperationPair(Decoder &decoder, const VectorOperation &first,
                         const VectorOperation &second) {
  Action general = {getVectorized<runPair>(),
                    decoder.store(OperationPair{first, second})};
  std::optional<PlainOperation> a = PlainOperation::get(first);
  std::optional<PlainOperation> b = PlainOperation::get(second);
  if (a && b &&
      !llvm::is_contained(
          llvm::ArrayRef(b->sources).take_front(second.sourceCount),
          a->destination))
    return emitPlain<2>(decoder, {*a, *b}, general);
  return general;
}

} // namespace autosched::emulator
