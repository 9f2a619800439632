//===- LdsChecker.cpp - Finds races and unwritten bytes in LDS ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LdsChecker.h"
#include "Instructions/Vectorized.h"

#include <cstring>

namespace autosched::emulator {

void LdsChecker::startWorkgroup() {
  for (std::vector<uint8_t> *marks : {&written, &writers, &readers})
    llvm::fill(*marks, 0);
}

void LdsChecker::passBarrier() {
  for (std::vector<Mark> *marks : {&writers, &readers})
    for (Mark &mark : *marks)
      mark = mark & lateBit ? mark & ~lateBit : 0;
}

static void reportRace(Wave &wave, unsigned lane, AccessKind kind,
                       uint32_t address, unsigned otherWave, bool otherWrote) {
  wave.stop(fail(Code::LaunchFailure,
                 "LDS race: lane {0} {1} address {2:x}, which wave {3} {4} "
                 "with no barrier in between",
                 lane, getVerb(kind), address, otherWave,
                 otherWrote ? "wrote" : "read"),
            lane);
}

/// Looks at one lane's bytes one by one.
void LdsChecker::examine(Wave &wave, Mark self, const Access &access,
                         unsigned lane) {
  uint32_t first = access.pointers[lane] - wave.lds.data();
  auto getOther = [&](Mark mark) -> Mark {
    return (mark ^ self) & ~lateBit ? mark & ~lateBit : 0;
  };
  for (uint32_t address = first; address < first + access.bytes; ++address) {
    Mark writer = getOther(writers[address]);
    if (access.kind != AccessKind::Write) {
      if (writer)
        return reportRace(wave, lane, access.kind, address, writer - 1, true);
    } else if (Mark other = writer ? writer : getOther(readers[address])) {
      suspects.push_back(
          {address, wave.lds[address], uint8_t(lane), other, writer != 0});
    }
  }
  if (access.kind == AccessKind::Write)
    return;
  if (std::optional<unsigned> offset =
          findUnwritten(&written[first], access.bytes))
    wave.stop(fail(Code::LaunchFailure,
                   "unwritten memory: lane {0} {1} LDS address {2:x}, which "
                   "nothing has written",
                   lane, getVerb(access.kind), first + *offset),
              lane);
}

/// Handles all of a lane's bytes at once, and examines only the doubtful lanes.
template <unsigned Bytes>
void LdsChecker::checkLanes(Wave &wave, Mark self, const Access &access) {
  using Marks = Mark __attribute__((vector_size(16)));
  auto load = [](const Mark *from, Mark rest) {
    Marks marks = Marks{} + rest;
    std::memcpy(&marks, from, Bytes);
    return marks;
  };
  auto isForeign = [=](Marks marks) { return (marks != 0) & (marks != self); };
  const uint8_t *lds = wave.lds.data();
  uint8_t *allWritten = written.data();
  Mark *allWriters = writers.data(), *allReaders = readers.data();
  bool isWrite = access.kind == AccessKind::Write, isLate = self & lateBit;

  forActiveLanes(access.lanes, [&](unsigned lane) {
    size_t address = access.pointers[lane] - lds;
    Marks reader = load(allReaders + address, 0);
    auto doubts =
        isForeign(load(allWriters + address, 0)) |
        (isWrite ? isForeign(reader) : load(allWritten + address, 1) == 0);
    if (auto words = std::bit_cast<std::array<uint64_t, 2>>(doubts);
        words[0] | words[1]) [[unlikely]]
      examine(wave, self, access, lane);
    if (isWrite) {
      std::memset(allWriters + address, self, Bytes);
      std::memset(allWritten + address, 1, Bytes);
    } else {
      reader = isLate ? Marks{} + self : reader | (Marks(reader == 0) & self);
      std::memcpy(allReaders + address, &reader, Bytes);
    }
  });
}

void LdsChecker::check(Wave &wave, unsigned waveIndex, const Access &access) {
  Mark self = (waveIndex + 1) | (wave.hasSignalled ? lateBit : 0);
  switch (access.bytes) {
  case 1:
    return checkLanes<1>(wave, self, access);
  case 2:
    return checkLanes<2>(wave, self, access);
  case 4:
    return checkLanes<4>(wave, self, access);
  case 8:
    return checkLanes<8>(wave, self, access);
  case 12:
    return checkLanes<12>(wave, self, access);
  default:
    assert(access.bytes == 16 && "no LDS access is wider");
    return checkLanes<16>(wave, self, access);
  }
}

void LdsChecker::finishInstruction(Wave &wave) {
  for (const Suspect &suspect : suspects) {
    if (wave.lds[suspect.address] == suspect.before)
      continue;
    reportRace(wave, suspect.lane, AccessKind::Write, suspect.address,
               suspect.other - 1, suspect.otherWrote);
    break;
  }
  suspects.clear();
}

} // namespace autosched::emulator
