//===- Sweep.cpp - Recorded times in place of a GPU -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Sweep.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <cmath>
#include <set>
#include <zlib.h>

using namespace autosched;
using namespace llvm;

/// Keeps every product of a row's settings within 64 bits.
static constexpr int64_t kMaxSetting = 1024;
static constexpr int64_t kMaxExtent = 1 << 20;

/// Whether a column follows from others. As a knob, it could never change
/// alone.
static bool isDerived(StringRef column, const GemmConfig &config) {
  return config.contains("matrix_inst") ? column == "wg_1"
                                        : column.starts_with("macro_");
}

Sweep::Sweep(const GemmProblem &problem, ArrayRef<Row> rows,
             int64_t elementBytes, const Device &device)
    : name(formatv("{0} {1}x{2}x{3}", problem.trans, problem.m, problem.n,
                   problem.k)),
      bestUs(INFINITY) {
  for (const auto &[column, first] : rows.front().config) {
    if (isDerived(column, rows.front().config))
      continue;
    std::set<int64_t> values;
    for (const Row &row : rows)
      values.insert(row.config.at(column));
    knobs.push_back({column, to_vector(values)});
  }
  for (const Row &row : rows) {
    Decisions decisions;
    for (const Knob &knob : knobs)
      decisions.push_back(row.config.at(knob.name));
    points.try_emplace(decisions, Point{profileRecorded(problem, row.config,
                                                        elementBytes, device),
                                        row.latencyUs});
    bestUs = std::min(bestUs, row.latencyUs);
  }
  Rejections rejections;
  space.emplace(this, device, rejections);
}

void Sweep::enumerate(function_ref<void(ArrayRef<int64_t>)> visit) const {
  for (const auto &[decisions, point] : points)
    visit(decisions);
}

Expected<std::string> autosched::readText(StringRef path) {
  gzFile file = gzopen(path.str().c_str(), "rb");
  if (!file)
    return createFileError(path, errnoAsErrorCode());
  std::string text;
  std::array<char, 1 << 16> buffer;
  int count = 0;
  while ((count = gzread(file, buffer.data(), buffer.size())) > 0)
    text.append(buffer.data(), count);
  if (gzclose(file) != Z_OK || count < 0)
    return createStringError(path + ": cannot be read, or is cut short");
  return text;
}

namespace {
struct ParsedRow {
  GemmProblem problem;
  std::string run;
  Sweep::Row row;
};
} // namespace

static Expected<ParsedRow> parseRow(ArrayRef<StringRef> columns,
                                    StringRef line) {
  SmallVector<StringRef, 24> cells(split(line, '\t'));
  if (cells.size() != columns.size())
    return createStringError(formatv("has {0} cells, but the heading has {1}",
                                     cells.size(), columns.size()));
  ParsedRow parsed;
  GemmProblem &problem = parsed.problem;
  double gflops = 0;
  for (auto [column, cell] : zip_equal(columns, cells)) {
    int64_t *extent = column == "m"       ? &problem.m
                      : column == "n"     ? &problem.n
                      : column == "k"     ? &problem.k
                      : column == "batch" ? &problem.batch
                                          : nullptr;
    bool isValid = true;
    if (column == "run") {
      parsed.run = cell;
    } else if (column == "trans") {
      problem.trans = cell;
      isValid = cell.size() == 2 && cell.find_first_not_of("NT") == cell.npos;
    } else if (column == "gflops") {
      isValid =
          !cell.getAsDouble(gflops) && std::isfinite(gflops) && gflops > 0;
    } else if (extent) {
      isValid = !cell.getAsInteger(10, *extent) && *extent > 0 &&
                *extent <= kMaxExtent;
    } else {
      int64_t &value = parsed.row.config[column.str()];
      isValid = !cell.split('x').first.getAsInteger(10, value) && value >= 0 &&
                value <= kMaxSetting;
    }
    if (!isValid)
      return createStringError("'" + cell + "' is no value of " + column);
  }
  parsed.row.latencyUs = 2e-3 * double(problem.m * problem.n * problem.k) *
                         double(problem.batch) / gflops;
  return parsed;
}

Expected<SweepSet> autosched::readSweeps(StringRef path) {
  Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  SweepSet set{sys::path::filename(path).split('.').first.str()};
  std::optional<Device> device;
  int64_t elementBytes = 0;
  for (StringRef word : split(set.name, '_')) {
    if (word.starts_with("gfx"))
      device = lookupDevice(word);
    if (word == "f16" || word == "f32")
      elementBytes = word == "f16" ? 2 : 4;
  }
  if (!device || !elementBytes)
    return createStringError(path + ": the name must hold a chip and f16 or "
                                    "f32, as in gemm_gfx906_f16.tsv");

  auto [heading, body] = StringRef(*text).split('\n');
  SmallVector<StringRef> columns(split(heading.rtrim(), '\t'));
  for (StringRef needed : {"trans", "m", "n", "k", "macro_m", "macro_n",
                           "depth_k", "wg_0", "wg_1", "gflops"})
    if (!is_contained(columns, needed))
      return createStringError(path + ":1: there is no column " + needed);
  std::map<GemmProblem, std::map<std::string, std::vector<Sweep::Row>>> rows;
  int64_t number = 1;
  for (StringRef line : split(body, '\n')) {
    ++number;
    if (line.rtrim().empty())
      continue;
    Expected<ParsedRow> parsed = parseRow(columns, line.rtrim());
    if (!parsed)
      return createStringError(path + ":" + Twine(number) + ": " +
                               toString(parsed.takeError()));
    rows[parsed->problem][parsed->run].push_back(std::move(parsed->row));
  }
  if (rows.size() < 2)
    return createStringError(path + ": needs two problems, to hold one out");

  for (auto [index, entry] : enumerate(rows))
    for (const auto &[run, sweepRows] : entry.second) {
      Sweep &sweep = *set.sweeps.emplace_back(std::make_unique<Sweep>(
          entry.first, sweepRows, elementBytes, *device));
      sweep.isHeldOut = index % 2;
      if (sweep.getSpace().size() == 0)
        return createStringError(path + ": no row of " + sweep.getName() +
                                 " fits " + device->chip);
    }
  return set;
}
