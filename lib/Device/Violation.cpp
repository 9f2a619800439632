//===- Violation.cpp - The names and messages of the limits ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Violation.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;

namespace {
struct Wording {
  llvm::StringRef name;
  /// What the value counts, if the message has the usual form.
  llvm::StringRef unit;
};
} // namespace

static Wording getWording(Limit limit) {
  switch (limit) {
  case Limit::LdsBytes:
    return {"lds-bytes", "bytes of LDS"};
  case Limit::Threads:
    return {"max-threads", "threads per workgroup"};
  case Limit::ThreadsX:
    return {"max-threads-x", "threads along x"};
  case Limit::ThreadsY:
    return {"max-threads-y", "threads along y"};
  case Limit::ThreadsZ:
    return {"max-threads-z", "threads along z"};
  case Limit::GridX:
    return {"max-grid-x", "workgroups along x"};
  case Limit::GridY:
    return {"max-grid-y", "workgroups along y"};
  case Limit::GridZ:
    return {"max-grid-z", "workgroups along z"};
  case Limit::GridThreads:
    return {"grid-threads", "threads along one axis of the grid"};
  case Limit::VectorBytes:
    return {"max-vector-bytes", "bytes in one vector access"};
  case Limit::Alignment:
    return {"alignment"};
  case Limit::VirtualThreads:
    return {"max-virtual-threads", "virtual threads"};
  case Limit::IndexRange:
    return {"index-range"};
  case Limit::DivergentBarrier:
    return {"divergent-barrier", "barrier(s) in divergent control flow"};
  case Limit::MatrixInstruction:
    return {"matrix-instruction", "matrix instruction(s) that the chip lacks"};
  case Limit::Vgprs:
    return {"max-vgprs", "VGPRs"};
  case Limit::Agprs:
    return {"max-agprs", "AGPRs"};
  case Limit::Sgprs:
    return {"max-sgprs", "SGPRs"};
  case Limit::ScratchBytes:
    return {"max-scratch-bytes", "bytes of scratch per thread"};
  case Limit::Spills:
    return {"max-spills", "spilled registers"};
  case Limit::Occupancy:
    return {"min-occupancy"};
  }
  llvm_unreachable("unknown limit");
}

llvm::StringRef autosched::getLimitName(Limit limit) {
  return getWording(limit).name;
}

std::string Violation::getMessage(const Device &device) const {
  Wording wording = getWording(limit);
  switch (limit) {
  case Limit::Alignment:
    return llvm::formatv("access states an alignment of {0} bytes, but its "
                         "address can be aligned to only {1} ({2})",
                         value, bound, wording.name);
  case Limit::IndexRange:
    return llvm::formatv("access needs indices up to {0}, but computes them in "
                         "a type that ends at {1} ({2})",
                         value, bound, wording.name);
  case Limit::Occupancy:
    return llvm::formatv("kernel reaches {0} waves per SIMD on {1}, but must "
                         "reach {2} ({3})",
                         value, device.chip, bound, wording.name);
  default:
    return llvm::formatv("kernel needs {0} {1}, but {2} allows {3} ({4})",
                         value, wording.unit, device.chip, bound, wording.name);
  }
}
