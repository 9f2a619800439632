//===- Synchronization.cpp - Barriers and waits ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each access completes at once, so a wait matters only to the hazard checks.
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"
#include "Monitor/Monitor.h"
#include "Opcodes.h"

namespace autosched::emulator {

/// The most accesses that may be left in the vector, LDS and scalar queues.
using Limits = std::array<std::optional<uint8_t>, 3>;

static Action emitWait(Decoder &decoder, Limits limits) {
  return decoder.emit([=](Wave &wave) {
    for (unsigned queue = 0; wave.monitor && queue < limits.size(); ++queue)
      if (std::optional<uint8_t> limit = limits[queue])
        wave.monitor->observeWait(wave, Queue(queue), *limit);
  });
}

/// Decodes `s_waitcnt vmcnt(1) lgkmcnt(0)`, where LDS and scalar loads share a
/// counter.
static Action decodeCombinedWait(Decoder &decoder) {
  Limits limits;
  while (decoder.hasTokens()) {
    llvm::StringRef token = decoder.takeToken();
    auto [name, number] = token.rtrim(')').split('(');
    uint8_t limit = 0;
    if (number.getAsInteger(10, limit))
      name = "";
    if (name == "vmcnt")
      limits[size_t(Queue::Vector)] = limit;
    else if (name == "lgkmcnt")
      limits[size_t(Queue::Lds)] = limits[size_t(Queue::Scalar)] = limit;
    else if (name != "expcnt")
      decoder.reject("unsupported operand '" + token + "'");
  }
  return emitWait(decoder, limits);
}

/// Adds a wait of gfx12, whose immediate has six bits for a queue at the given
/// shift.
static void addWait(OpcodeTable &table, const char *mnemonic, Limits shifts) {
  table.add(mnemonic, [=](Decoder &decoder) {
    uint64_t immediate = decoder.takeUniform(typeOf<uint32_t>).constant;
    Limits limits;
    for (auto [limit, shift] : llvm::zip(limits, shifts))
      if (shift)
        limit = immediate >> *shift & 63;
    return emitWait(decoder, limits);
  });
}

static void addWaits(OpcodeTable &table) {
  constexpr std::nullopt_t none = std::nullopt;
  table.add("s_waitcnt", decodeCombinedWait);
  addWait(table, "s_wait_loadcnt", {0, none, none});
  addWait(table, "s_wait_dscnt", {none, 0, none});
  addWait(table, "s_wait_kmcnt", {none, none, 0});
  addWait(table, "s_wait_loadcnt_dscnt", {8, 0, none});
  addWait(table, "s_wait_storecnt_dscnt", {none, 0, none});

  // No loaded register depends on these.
  for (const char *mnemonic :
       {"s_waitcnt_vscnt", "s_waitcnt_depctr", "s_wait_alu", "s_wait_storecnt",
        "s_wait_expcnt", "s_wait_samplecnt", "s_wait_bvhcnt"})
    table.add(mnemonic, [](Decoder &decoder) {
      decoder.takeAll();
      return emitWait(decoder, {});
    });

  // There are no caches, but these take a place in a queue.
  for (const char *mnemonic : {"buffer_wbl2", "global_wb", "global_inv"})
    table.add(mnemonic, [](Decoder &decoder) {
      takeCachePolicy(decoder);
      setQueue(decoder, Space::Global, decoder.getMnemonic() == "global_inv");
      return emitWait(decoder, {});
    });
}

/// Takes the operand -1, which names the workgroup's barrier.
static void takeWorkgroupBarrier(Decoder &decoder) {
  llvm::StringRef token = decoder.takeToken();
  if (token != "-1" && token != "0xffff")
    decoder.reject("unsupported operand '" + token + "'");
}

static void addBarriers(OpcodeTable &table) {
  table.add("s_barrier", [](Decoder &decoder) {
    return decoder.emit(
        [](Wave &wave) { wave.state = Wave::State::AtBarrier; });
  });
  table.add("s_barrier_signal", [](Decoder &decoder) {
    takeWorkgroupBarrier(decoder);
    return decoder.emit([](Wave &wave) {
      if (std::exchange(wave.hasSignalled, true))
        wave.stop(fail(Code::LaunchFailure,
                       "the wave signals the barrier twice without waiting"));
    });
  });
  table.add("s_barrier_wait", [](Decoder &decoder) {
    takeWorkgroupBarrier(decoder);
    return decoder.emit([](Wave &wave) {
      if (std::exchange(wave.hasSignalled, false))
        wave.state = Wave::State::AtBarrier;
      else
        wave.stop(
            fail(Code::LaunchTimeOut,
                 "the wave waits for a barrier that it has not signalled"));
    });
  });
}

void addSynchronizationOpcodes(OpcodeTable &table) {
  addWaits(table);
  addBarriers(table);
}

} // namespace autosched::emulator
