//===- Table.cpp - The table of tasks -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Table.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatAdapters.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;
using llvm::formatv;
using llvm::StringRef;

TableRow autosched::getTotal(llvm::ArrayRef<TableRow> rows) {
  TableRow total{"total"};
  if (llvm::any_of(rows, [](const TableRow &row) { return row.weight > 0; }))
    total.source = TimeSource::Measured;
  for (const TableRow &row : rows) {
    total.weight += row.weight;
    total.flops += double(row.weight) * row.flops;
    total.latencyUs += double(row.weight) * row.latencyUs;
    total.rooflineUs += double(row.weight) * row.rooflineUs;
    if (row.weight > 0)
      total.source = std::min(total.source, row.source);
    total.trials += row.trials;
  }
  return total;
}

/// The indices of the `count` rows that cost most, in order.
static llvm::SmallVector<size_t> findCostliest(llvm::ArrayRef<TableRow> rows,
                                               size_t count) {
  auto ids = llvm::to_vector(llvm::seq(rows.size()));
  auto getRank = [&](size_t id) {
    return std::pair(-double(rows[id].weight) * rows[id].latencyUs, id);
  };
  llvm::sort(ids, [&](size_t first, size_t second) {
    return getRank(first) < getRank(second);
  });
  ids.truncate(std::min(count, ids.size()));
  llvm::sort(ids);
  return ids;
}

std::vector<std::string>
autosched::formatTable(llvm::ArrayRef<TableRow> rows,
                       std::optional<TerminalSize> room) {
  // Of the columns but the name; and the heading, the total and a remark.
  constexpr size_t otherColumns = 67, otherLines = 3;
  TableRow total = getTotal(rows);
  size_t nameWidth = total.name.size(), shown = rows.size();
  for (const TableRow &row : rows)
    nameWidth = std::max(nameWidth, row.name.size());
  if (room) {
    nameWidth = std::min(
        nameWidth, std::max(room->columns, otherColumns + total.name.size()) -
                       otherColumns);
    shown = std::min(shown, std::max(room->rows, otherLines) - otherLines);
  }

  std::vector<std::string> lines;
  auto addLine = [&](auto id, StringRef name, auto... cells) {
    lines.push_back(formatv("{0,3}  {1}  {2,6}  {3,12}  {4,9}  {5,8}  {6,-9}  "
                            "{7,6}",
                            id,
                            llvm::fmt_align(name.take_front(nameWidth),
                                            llvm::AlignStyle::Left, nameWidth),
                            cells...));
  };
  auto addRow = [&](auto id, const TableRow &row) {
    addLine(id, row.name, row.weight, formatv("{0:f2}", row.latencyUs).str(),
            formatv("{0:f1}", row.getGflops()).str(),
            formatv("{0:p0}", row.getRooflineShare()).str(),
            stringify(row.source), row.trials);
  };
  addLine("id", "name", "weight", "latency (us)", "GFLOPS", "roofline",
          "source", "trials");
  for (size_t id : findCostliest(rows, shown))
    addRow(id, rows[id]);
  if (shown < rows.size())
    lines.push_back(formatv("     and {0} more", rows.size() - shown));
  addRow("", total);
  return lines;
}
