//===- Errata.h - Code that a chip or LLVM gets wrong ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The table is in the runtime because that checks stored code against it, with
// no LLVM. `Target/Errata` avoids each erratum; docs/devices.md lists them.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_ERRATA_H
#define AUTOSCHED_RUNTIME_ERRATA_H

#include "autosched/Runtime/Result.h"

namespace autosched::runtime {

enum class Erratum {
  // Of chips.
  PackedHighHalf,
  DualIssueParity,
  // Of LLVM 22.
  MatrixWaitStates,
  DroppedClamp,
  ByteProducts,
  BitOp3,
  SignedHighByte,
  SignBytes,
  ShortDivision,
  SelectOfNan,
  ZeroMinus,
  CutFactor,
  CarryOfSum,
  LoopExit,
};

bool hasErratum(std::string_view chip, Erratum erratum);

/// A code object that holds this text was compiled with its clamps kept. Its
/// instructions alone do not prove that.
inline constexpr std::string_view keepsClampsMark = "autosched keeps clamps";

/// Fails if an HSACO holds the instructions of an erratum of its chip. Most
/// faults of LLVM leave none that right code could not have too.
Status checkErrata(std::string_view codeObject);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_ERRATA_H
