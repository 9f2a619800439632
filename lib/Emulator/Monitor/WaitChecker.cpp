//===- WaitChecker.cpp - Finds values used before their wait --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "WaitChecker.h"

namespace autosched::emulator {

void WaitChecker::issue(Wave &wave, const Action &action, Queue queue,
                        RegisterSpan registers) {
  checkUse(wave, registers, queue == Queue::Scalar ? Queue::None : queue);
  uint64_t number = ++issued[size_t(queue)];
  std::fill_n(&loads[registers.first], registers.count,
              Load{number, &action, queue});
  // Hardware stalls an instruction that would overflow its counter (RDNA 4 ISA,
  // section 5.7.1), and LLVM leaves out waits that this implies.
  const Family &family = wave.chip->family;
  wait(queue, queue == Queue::Vector ? family.mostVectorAccesses
                                     : family.mostLdsAccesses);
}

void WaitChecker::wait(Queue queue, unsigned count) {
  // Scalar loads overtake each other, so any of them may be the one left.
  if (queue == Queue::Scalar && count > 0)
    return;
  uint64_t all = issued[size_t(queue)], &done = completed[size_t(queue)];
  if (all - done > count)
    done = all - count;
}

static std::string getRegisterName(unsigned half) {
  if (half < RegisterSpan::firstVector)
    return "s" + std::to_string(half / 2);
  unsigned index = (half - RegisterSpan::firstVector) / 2;
  return (index < firstAgprIndex ? "v" : "a") +
         std::to_string(index % firstAgprIndex);
}

void WaitChecker::report(Wave &wave, unsigned half) const {
  wave.stop(
      fail(Code::LaunchFailure,
           "missing wait: {0} is used while '{1}' may still be loading it",
           getRegisterName(half), wave.program->getText(loads[half].action)));
}

} // namespace autosched::emulator
