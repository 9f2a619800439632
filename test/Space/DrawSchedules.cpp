//===- DrawSchedules.cpp - Gives each task a random schedule --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//   autosched-test-draw FILE SEED [SKETCH[:KNOB[=VALUE],...]]
//
// FILE has a device and tasks. Prints it with a schedule for each task: a
// random point of SKETCH if it applies, else of a random one. Each KNOB has its
// VALUE, or else is not 0. Lists the draws on standard error.
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Task.h"
#include "autosched/Pipeline/Registration.h"
#include "autosched/Space/Sketch.h"
#include "mlir/Parser/Parser.h"

#include <random>

using namespace mlir;
using namespace autosched;

static bool fits(const Sketch &sketch, ArrayRef<int64_t> point,
                 const Device &device) {
  auto kernels = sketch.estimate(point);
  return !findViolation(kernels, device) &&
         llvm::all_of(kernels, [&](const KernelProfile &kernel) {
           return kernel.footprint.registers <=
                  device.getRegisterCap(kernel.footprint.threads);
         });
}

static std::optional<Decisions>
drawPoint(const Sketch &sketch, const Device &device, std::mt19937_64 &random) {
  std::vector<Decisions> points;
  sketch.enumerate(
      [&](ArrayRef<int64_t> point) { points.emplace_back(point); });
  for (size_t left = points.size(); left > 0; --left) {
    std::swap(points[random() % left], points[left - 1]);
    if (fits(sketch, points[left - 1], device))
      return points[left - 1];
  }
  return std::nullopt;
}

/// Whether the last knob of `prefix` is as `needed` has it.
static bool isWanted(const Sketch &sketch, ArrayRef<int64_t> prefix,
                     StringRef needed) {
  return llvm::all_of(llvm::split(needed, ','), [&](StringRef wish) {
    auto [name, value] = wish.split('=');
    return name != sketch.getKnobs()[prefix.size() - 1].name ||
           (value.empty() ? prefix.back() != 0
                          : value == std::to_string(prefix.back()));
  });
}

/// Draws the knobs one by one, so that a value which few points have is as
/// likely as any other.
static std::optional<Decisions> drawKnobs(const Sketch &sketch,
                                          const Device &device,
                                          StringRef needed,
                                          std::mt19937_64 &random) {
  std::vector<Decisions> points;
  sketch.enumerate(
      [&](ArrayRef<int64_t> prefix) {
        return isWanted(sketch, prefix, needed);
      },
      [&](ArrayRef<int64_t> point) {
        if (fits(sketch, point, device))
          points.emplace_back(point);
      });
  if (points.empty())
    return std::nullopt;
  auto knobs = llvm::to_vector(llvm::seq(sketch.getKnobs().size()));
  llvm::shuffle(knobs.begin(), knobs.end(), random);
  for (size_t knob : knobs) {
    llvm::SmallSetVector<int64_t, 8> values;
    for (const Decisions &point : points)
      values.insert(point[knob]);
    int64_t value = values[random() % values.size()];
    llvm::erase_if(
        points, [&](const Decisions &point) { return point[knob] != value; });
  }
  return points.front();
}

static void addSchedule(func::FuncOp task, const Device &device, StringRef wish,
                        std::mt19937_64 &random) {
  auto [preferred, needed] = wish.split(':');
  auto sketches = deriveSketches(task, device);
  // The most special sketch, the last, gets a large share, and the plain one a
  // small share.
  if (random() % 2 == 0)
    llvm::shuffle(sketches.begin() + 1, sketches.end(), random);
  if (random() % 8 != 0)
    std::reverse(sketches.begin(), sketches.end());
  auto *found = llvm::find_if(sketches, [&](const auto &sketch) {
    return sketch->getName() == preferred;
  });
  if (found != sketches.end())
    std::swap(sketches.front(), *found);
  for (const std::unique_ptr<Sketch> &sketch : sketches) {
    std::optional<Decisions> decisions =
        sketch->getName() == preferred
            ? drawKnobs(*sketch, device, needed, random)
            : drawPoint(*sketch, device, random);
    if (!decisions)
      continue;
    OpBuilder builder(task);
    sketch->build(builder, task.getLoc(), (task.getName() + "_schedule").str(),
                  *decisions);
    llvm::errs() << task.getName() << ": " << sketch->getName();
    for (auto [knob, value] : llvm::zip(sketch->getKnobs(), *decisions))
      llvm::errs() << ' ' << knob.name << '=' << value;
    llvm::errs() << '\n';
    return;
  }
}

int main(int argc, char **argv) {
  uint64_t seed = 0;
  if (argc < 3 || argc > 4 || StringRef(argv[2]).getAsInteger(10, seed))
    return 2;
  DialectRegistry registry;
  autosched::registerAllDialects(registry);
  MLIRContext context(registry);
  context.loadDialect<transform::TransformDialect>();
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;
  FailureOr<Device> device = getDevice(*module);
  if (failed(device))
    return 1;

  std::mt19937_64 random(seed);
  for (func::FuncOp task : getTasks(*module))
    addSchedule(task, *device, argc > 3 ? argv[3] : "", random);
  (*module)->setAttr(transform::TransformDialect::kWithNamedSequenceAttrName,
                     UnitAttr::get(&context));
  module->print(llvm::outs());
  return 0;
}
