//===- Features.cpp - What the learned model knows of a schedule ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Trees compare a feature with thresholds, so its scale does not matter, but a
// ratio that they should use must be a feature of its own.
//
//===----------------------------------------------------------------------===//

#include "autosched/Cost/Features.h"
#include "autosched/Cost/AnalyticalModel.h"

#include <cmath>

using namespace autosched;

static double divide(double dividend, double divisor) {
  return divisor > 0 ? dividend / divisor : 0;
}

/// Calls `visit` with the name, meaning and value of each feature.
static void visitFeatures(
    llvm::ArrayRef<KernelProfile> kernels, const Device &device,
    llvm::function_ref<void(const char *, const char *, double)> visit) {
  const KernelProfile *slowest = &kernels.front();
  double totalUs = 0, slowestUs = 0, totalBytes = 0;
  for (const KernelProfile &kernel : kernels) {
    double latencyUs = estimateLatencyUs(kernel, device);
    totalUs += latencyUs;
    totalBytes += kernel.distinctBytes;
    if (latencyUs > slowestUs) {
      slowest = &kernel;
      slowestUs = latencyUs;
    }
  }
  visit("estimate_us", "the analytical model's time", totalUs);
  visit("roofline_share", "the roofline's time over that estimate",
        getRooflineUs(kernels, device) / totalUs);
  visit("kernels", "launches", double(kernels.size()));
  visit("other_kernels_us", "the estimate without the slowest kernel",
        totalUs - slowestUs);
  visit("distinct_bytes", "what all kernels read and write, counted once",
        totalBytes);

  const KernelProfile &kernel = *slowest;
  const ThreadWork &step = kernel.perStep, &once = kernel.once;
  Occupancy occupancy = getOccupancy(device, kernel.footprint);
  auto threads = double(kernel.footprint.threads);
  double steps = kernel.steps;
  double perUnit = double(kernel.getWorkgroups()) / double(device.getUnits());
  double resident =
      std::min(std::ceil(perUnit), double(occupancy.workgroupsPerUnit));
  double rounds = divide(perUnit, resident);
  visit("threads", "per workgroup", threads);
  visit("workgroups_per_unit", "the grid over the units", perUnit);
  visit("cu_fill", "the average unit's workgroups over the busiest one's",
        divide(perUnit, std::ceil(perUnit)));
  visit("rounds", "how often the units fill up", rounds);
  visit("round_fill", "the used share of those rounds",
        divide(rounds, std::ceil(rounds)));
  visit("occupancy", "waves per SIMD that fit", double(occupancy.wavesPerSimd));
  visit("resident_waves", "waves per SIMD that the grid supplies",
        resident * threads / double(device.waveSize * device.simdsPerUnit));
  visit("registers", "per thread, estimated",
        double(kernel.footprint.registers));
  visit("register_pressure", "those over the most that avoid spills",
        divide(double(kernel.footprint.registers),
               double(device.getRegisterCap(kernel.footprint.threads))));
  visit("lds_bytes", "per workgroup", double(kernel.footprint.ldsBytes));
  visit("edge_waste", "the share of the work beyond the problem's edges",
        kernel.edgeWaste);
  visit("virtual_threads", "register tiles per thread",
        double(kernel.virtualThreads));
  visit("steps", "of the main loop", steps);
  visit("prefetch_steps", "by how many the loads run ahead",
        double(kernel.prefetchSteps));
  visit("prefetches_fragments",
        "1 if a step reads the next one's first fragments",
        kernel.prefetchesFragments);
  visit("limits_registers", "1 if the compiler must keep to a limit",
        kernel.limitsRegisters);
  visit("matrix_rate", "of the matrix instruction, or 0",
        double(kernel.matrixFlopsPerClock));

  double arithmetic = step.arithmetic + step.matrixMultiplyAdds;
  double ldsBytes = step.ldsReadBytes + step.ldsWriteBytes + step.l1Bytes;
  visit("arithmetic", "per thread and step", arithmetic);
  visit("global_loads", "per thread and step", step.globalLoads);
  visit("barriers", "per step", step.barriers);
  visit("load_bytes", "what a load moves",
        divide(step.globalBytes, step.globalLoads));
  visit("lds_read_bytes", "what a read of LDS moves",
        divide(step.ldsReadBytes, step.ldsReads));
  visit("bank_conflicts", "their share of the traffic in LDS",
        divide(step.ldsConflictBytes, ldsBytes));
  visit("global_intensity", "arithmetic per byte loaded",
        divide(arithmetic, step.globalBytes));
  visit("lds_intensity", "arithmetic per byte of LDS traffic",
        divide(arithmetic, ldsBytes));
  visit("lds_read_intensity", "arithmetic per read of LDS",
        divide(arithmetic, step.ldsReads));
  visit("lds_write_intensity", "arithmetic per write to LDS",
        divide(arithmetic, step.ldsWrites));
  visit("addressing_intensity", "arithmetic per address computation",
        divide(arithmetic, step.addressing));
  visit("thread_arithmetic", "in a thread's whole life", steps * arithmetic);
  visit("reloads", "bytes loaded over distinct bytes",
        divide(steps * step.globalBytes * threads *
                   double(kernel.getWorkgroups()),
               kernel.distinctBytes));
  visit("outer_share", "instructions outside the loop over arithmetic in it",
        divide(once.arithmetic + once.addressing, steps * arithmetic));
  visit("outer_loads", "per thread, outside the loop", once.globalLoads);
  visit("stores", "per thread, outside the loop", once.globalStores);
  visit("outer_lds_bytes", "traffic per thread, outside the loop",
        once.ldsReadBytes + once.ldsWriteBytes);
}

std::vector<FeatureDescription> autosched::describeFeatures() {
  std::vector<FeatureDescription> features;
  visitFeatures(KernelProfile(), getDeviceTable().front(),
                [&](const char *name, const char *meaning, double) {
                  features.push_back({name, meaning});
                });
  return features;
}

void autosched::appendFeatures(llvm::ArrayRef<KernelProfile> kernels,
                               const Device &device, std::vector<float> &row) {
  static const size_t count = describeFeatures().size();
  if (kernels.empty())
    return row.resize(row.size() + count, NAN);
  visitFeatures(kernels, device, [&](const char *, const char *, double value) {
    row.push_back(float(value));
  });
}
