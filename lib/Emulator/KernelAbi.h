//===- KernelAbi.h - What a kernel finds when it starts -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The contract is "Initial Kernel Execution State" of LLVM's AMDGPUUsage.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_KERNELABI_H
#define AUTOSCHED_LIB_EMULATOR_KERNELABI_H

#include "Launch.h"
#include "Wave.h"

namespace autosched::emulator {

/// Refuses a descriptor that asks for state which the emulator cannot set up.
Status verifyDescriptor(const Kernel &kernel);

/// Writes the arguments, the dispatch packet and the queue to device memory.
Status mapLaunchConstants(const Launch &launch, Memory &memory);

/// Sets the registers that the descriptor asks for, and poisons the others.
void startWave(Wave &wave, const Launch &launch, const Extent &workgroup,
               unsigned waveIndex);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_KERNELABI_H
