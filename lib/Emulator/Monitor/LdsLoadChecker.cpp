//===- LdsLoadChecker.cpp - Finds LDS used while a load may write it ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LdsLoadChecker.h"
#include "Instructions/Vectorized.h"

namespace autosched::emulator {

void LdsLoadChecker::passBarrier(llvm::ArrayRef<WaitChecker> waits) {
  llvm::erase_if(loads,
                 [&](const Load &load) { return load.isComplete(waits); });
}

void LdsLoadChecker::add(const Wave &wave, unsigned waveIndex,
                         const Access &access, const Action &action,
                         llvm::ArrayRef<WaitChecker> waits) {
  // LLVM drops the barriers of a lone wave, so the list would only grow.
  if (waits.size() == 1)
    passBarrier(waits);
  uint64_t number = waits[waveIndex].getNextNumber(Queue::Vector);
  size_t older = loads.size();
  forActiveLanes(access.lanes, [&](unsigned lane) {
    uint32_t first = access.pointers[lane] - wave.lds.data();
    if (loads.size() > older && loads.back().end == first)
      loads.back().end += access.bytes;
    else
      loads.push_back(
          {first, first + access.bytes, waveIndex, number, &action});
  });
}

void LdsLoadChecker::check(Wave &wave, unsigned waveIndex, const Access &access,
                           llvm::ArrayRef<WaitChecker> waits) const {
  if (loads.empty())
    return;
  auto getAddress = [&](unsigned lane) -> uint32_t {
    return access.pointers[lane] - wave.lds.data();
  };
  uint32_t lowest = UINT32_MAX, highest = 0;
  forActiveLanes(access.lanes, [&](unsigned lane) {
    lowest = std::min(lowest, getAddress(lane));
    highest = std::max(highest, getAddress(lane));
  });
  for (const Load &load : loads) {
    // Whether an access that starts between the two could touch the load.
    auto overlaps = [&](uint32_t least, uint32_t most) {
      return least < load.end && most + access.bytes > load.first;
    };
    if (!overlaps(lowest, highest) ||
        (load.waveIndex == waveIndex && load.isComplete(waits)))
      continue;
    forActiveLanes(access.lanes, [&](unsigned lane) {
      if (uint32_t address = getAddress(lane); overlaps(address, address))
        wave.stop(fail(Code::LaunchFailure,
                       "missing wait: lane {0} {1} LDS address {2:x} while "
                       "'{3}' of wave {4} may still be loading it",
                       lane, getVerb(access.kind), address,
                       wave.program->getText(load.action), load.waveIndex),
                  lane);
    });
  }
}

} // namespace autosched::emulator
