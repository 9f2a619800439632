//===- JsonLines.cpp - A database as text ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each line is an object whose "type" is header, task, run or trial, and whose
// other keys are the columns of that table.
//
//===----------------------------------------------------------------------===//

#include "JsonLines.h"
#include "Moments.h"
#include "autosched/Support/Json.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace autosched;
using namespace llvm;

static constexpr int64_t kFormatVersion = 1;
static constexpr size_t kMaxLineBytes = 64 << 20;
static constexpr int kMaxDepth = 64;

Error autosched::forEachRow(Database &database, RowVisitor visit) {
  auto visitAll = [&](auto rows) -> Error {
    if (!rows)
      return rows.takeError();
    for (auto &row : *rows)
      if (Error error = visit(std::move(row)))
        return error;
    return Error::success();
  };
  if (Error error = visitAll(database.getTasks()))
    return error;
  if (Error error = visitAll(database.getRuns()))
    return error;
  Expected<std::vector<TrialKey>> keys = database.getKeys();
  if (!keys)
    return keys.takeError();
  for (const TrialKey &key : *keys)
    if (Error error = visitAll(database.getTrials(key)))
      return error;
  return Error::success();
}

static void writeText(json::OStream &out, StringRef key, StringRef text) {
  out.attribute(key, makeUtf8(text));
}

static void write(json::OStream &out, const StoredTask &task) {
  out.attribute("type", "task");
  writeText(out, "task", task.key);
  writeText(out, "name", task.name);
  writeText(out, "kind", task.kind);
  out.attribute("extents", task.extents);
}

static void write(json::OStream &out, const StoredRun &run) {
  out.attribute("type", "run");
  writeText(out, "device", run.device);
  writeCounts(out, "weights", run.weights);
  writeText(out, "started_at", run.startedAt);
}

static void write(json::OStream &out, const StoredTrial &trial) {
  const TrialRecord &record = trial.record;
  out.attribute("type", "trial");
  writeText(out, "task", trial.key.task);
  writeText(out, "device", trial.key.device);
  writeText(out, "task_name", trial.taskName);
  writeText(out, "sketch", record.sketch);
  writeCounts(out, "decisions", record.decisions);
  out.attribute("source", stringify(record.source));
  if (record.failure) {
    out.attribute("failure", stringify(record.failure->kind));
    writeText(out, "message", record.failure->message);
  } else {
    out.attribute("latency_us", record.latencyUs);
  }
  out.attribute("retiming", record.isRetiming);
  out.attribute("winner", record.isWinner);
  writeText(out, "ended_at", trial.endedAt);
  writeText(out, "code_hash", record.codeHash);
  writeText(out, "numerics", record.numerics);
  writeText(out, "runtime", record.runtime);
  writeText(out, "limits", record.limits);
  writeText(out, "sequence", record.sequence);
}

Error autosched::exportRows(Database &database, raw_ostream &stream) {
  stream << formatv(R"({{"type":"header","version":{0}})", kFormatVersion)
         << "\n";
  return forEachRow(database, [&](const Row &row) {
    json::OStream out(stream);
    out.object(
        [&] { std::visit([&](const auto &kind) { write(out, kind); }, row); });
    stream << "\n";
    return Error::success();
  });
}

namespace {
/// Reads the keys of one line, and reports the first mistake.
class LineReader {
public:
  LineReader(const json::Value &line, json::Path path)
      : fields(line, path), path(path) {}

  /// Leaves `row` unset for a header.
  bool read(std::optional<Row> &row);

private:
  bool require(bool holds, StringRef key, StringLiteral problem) {
    if (!holds)
      path.field(key).report(problem);
    return holds;
  }
  bool readMoment(StringLiteral key, Moment &moment) {
    if (!fields.map(key, moment))
      return false;
    moment = normalizeMoment(moment).value_or("");
    return require(!moment.empty(), key,
                   "expected a time such as 2026-01-31T23:59:59.999Z");
  }
  bool readOutcome(TrialRecord &record);
  bool readTrial(StoredTrial &trial);

  json::ObjectMapper fields;
  json::Path path;
};
} // namespace

bool LineReader::readOutcome(TrialRecord &record) {
  std::string source;
  std::optional<std::string> failure;
  if (!fields.map("source", source) || !fields.map("failure", failure) ||
      !require(parseTimeSource(source).has_value(), "source",
               "expected measured, emulated or predicted"))
    return false;
  record.source = *parseTimeSource(source);
  if (!failure)
    return fields.map("latency_us", record.latencyUs) &&
           require(std::isfinite(record.latencyUs) && record.latencyUs > 0,
                   "latency_us", "expected a positive number");
  if (!require(parseFailureKind(*failure).has_value(), "failure",
               "expected rejected, compiler-fault, device-fault or "
               "wrong-result"))
    return false;
  record.failure = {*parseFailureKind(*failure)};
  return fields.map("message", record.failure->message);
}

bool LineReader::readTrial(StoredTrial &trial) {
  TrialRecord &record = trial.record;
  return fields.map("task", trial.key.task) &&
         fields.map("device", trial.key.device) &&
         fields.map("task_name", trial.taskName) &&
         fields.map("sketch", record.sketch) &&
         fields.map("decisions", record.decisions) && readOutcome(record) &&
         fields.map("retiming", record.isRetiming) &&
         fields.map("winner", record.isWinner) &&
         readMoment("ended_at", trial.endedAt) &&
         fields.map("code_hash", record.codeHash) &&
         fields.map("numerics", record.numerics) &&
         fields.map("runtime", record.runtime) &&
         fields.map("limits", record.limits) &&
         fields.map("sequence", record.sequence);
}

bool LineReader::read(std::optional<Row> &row) {
  std::string type;
  if (!fields || !fields.map("type", type))
    return false;
  if (type == "trial")
    return readTrial(row.emplace().emplace<StoredTrial>());
  if (type == "task") {
    StoredTask &task = row.emplace().emplace<StoredTask>();
    return fields.map("task", task.key) && fields.map("name", task.name) &&
           fields.map("kind", task.kind) && fields.map("extents", task.extents);
  }
  if (type == "run") {
    StoredRun &run = row.emplace().emplace<StoredRun>();
    return fields.map("device", run.device) &&
           fields.map("weights", run.weights) &&
           require(none_of(make_second_range(run.weights),
                           [](int64_t weight) { return weight < 0; }),
                   "weights", "expected no negative weight") &&
           readMoment("started_at", run.startedAt);
  }
  int64_t version = 0;
  return require(type == "header", "type",
                 "expected header, task, run or trial") &&
         fields.map("version", version) &&
         require(version <= kFormatVersion, "version",
                 "a newer format than this autosched reads");
}

/// LLVM's parser recurses, and has no limit of its own.
static bool nestsTooDeeply(StringRef line) {
  int depth = 0;
  bool isInString = false;
  for (size_t index = 0; index < line.size() && depth <= kMaxDepth; ++index) {
    char letter = line[index];
    if (letter == '"')
      isInString = !isInString;
    else if (isInString)
      index += letter == '\\';
    else
      depth +=
          (letter == '{' || letter == '[') - (letter == '}' || letter == ']');
  }
  return depth > kMaxDepth;
}

static Expected<std::optional<Row>> parseLine(StringRef line) {
  if (line.size() > kMaxLineBytes)
    return createStringError(
        formatv("a row of {0} bytes is over the limit of {1}", line.size(),
                kMaxLineBytes));
  if (nestsTooDeeply(line))
    return createStringError(
        formatv("brackets nest deeper than the limit of {0}", kMaxDepth));
  Expected<json::Value> value = json::parse(line);
  if (!value)
    return createStringError(
        "not one JSON object: " + toString(value.takeError()) +
        "; if the row was cut off, delete it to import the others, and if it "
        "goes on in the next line, join them");
  json::Path::Root root("line");
  std::optional<Row> row;
  if (!LineReader(*value, root).read(row))
    return root.getError();
  return row;
}

/// Takes a line from `text`, or the part of one before a header: a file that
/// lacks its last line break may have been joined with another. Inside a string
/// the header's quotes would be escaped.
static StringRef takeRow(StringRef &text) {
  StringRef line = text.split('\n').first;
  StringRef row = line.take_front(line.find(R"({"type":"header")", 1));
  text = text.drop_front(row.size());
  // Each of the files may have had a byte order mark.
  return row.trim(" \t\v\f\r\xEF\xBB\xBF");
}

Error autosched::forEachRow(StringRef text, StringRef path, RowVisitor visit) {
  bool hasHeader = false;
  int64_t number = 1;
  auto locate = [&](const Twine &problem) {
    return createStringError(path + ":" + Twine(number) + ": " + problem);
  };
  for (; !text.empty(); number += text.consume_front("\n")) {
    StringRef line = takeRow(text);
    if (line.empty())
      continue;
    Expected<std::optional<Row>> row = parseLine(line);
    if (!row)
      return locate(toString(row.takeError()));
    hasHeader |= !*row;
    if (!hasHeader)
      break;
    if (*row)
      if (Error error = visit(**row))
        return error;
  }
  if (!hasHeader)
    return locate("expected the header that 'autosched-db export' writes");
  return Error::success();
}
