//===- Candidate.cpp - What goes to and comes from a compiler child -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A message is parts with NULs between them: the task, the sequence and what is
// wanted; or a JSON object and the launch plan.
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/Candidate.h"
#include "autosched/Support/Json.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;
namespace json = llvm::json;

namespace autosched {
// Found by argument-dependent lookup.

static json::Value toJSON(const KernelResources &kernel) {
  return json::Object{
      {"threads", kernel.threads}, {"lds", kernel.ldsBytes},
      {"vgprs", kernel.vgprs},     {"agprs", kernel.agprs},
      {"sgprs", kernel.sgprs},     {"scratch", kernel.scratchBytes},
      {"spills", kernel.spills}};
}

static bool fromJSON(const json::Value &value, KernelResources &kernel,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("threads", kernel.threads) &&
         fields.map("lds", kernel.ldsBytes) &&
         fields.map("vgprs", kernel.vgprs) &&
         fields.map("agprs", kernel.agprs) &&
         fields.map("sgprs", kernel.sgprs) &&
         fields.map("scratch", kernel.scratchBytes) &&
         fields.map("spills", kernel.spills);
}

static bool fromJSON(const json::Value &value, CompileResult &result,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  std::optional<std::string> message, file;
  std::vector<int64_t> violation;
  int line = 0, column = 0;
  if (!fields || !fields.map("hash", result.codeHash) ||
      !fields.map("kernels", result.kernels) ||
      !fields.map("profiles", result.profiles) ||
      !fields.map("rejection", message) ||
      !fields.mapOptional("violation", violation) ||
      !fields.map("file", file) || !fields.mapOptional("line", line) ||
      !fields.mapOptional("column", column))
    return false;
  if (message)
    result.failure = {TrialFailureKind::Rejected, *message};
  if (violation.size() == 3)
    result.violation = {Limit(violation[0]), violation[1], violation[2]};
  if (file)
    result.position = {*file, unsigned(line), unsigned(column)};
  return true;
}

} // namespace autosched

bool CompileResult::usesScratch() const {
  return llvm::any_of(kernels, [](const KernelResources &kernel) {
    return kernel.scratchBytes > 0 || kernel.spills > 0;
  });
}

std::string autosched::encode(const CompileRequest &request) {
  std::string bytes = request.task.str() + '\0' + request.sequence.str() +
                      '\0' + (request.onlyProfiles ? 'P' : 'C');
  for (int64_t size : request.sizes)
    bytes += " " + std::to_string(size);
  return bytes;
}

CompileRequest autosched::decodeRequest(llvm::StringRef bytes) {
  auto [task, rest] = bytes.split('\0');
  auto [sequence, wanted] = rest.rsplit('\0');
  CompileRequest request{task, sequence, wanted.starts_with("P")};
  for (llvm::StringRef word : llvm::drop_begin(llvm::split(wanted, ' ')))
    llvm::to_integer(word, request.sizes.emplace_back());
  return request;
}

std::string autosched::encode(const CompileResult &result) {
  json::Object header{{"hash", result.codeHash},
                      {"kernels", result.kernels},
                      {"profiles", result.profiles}};
  if (result.failure)
    header["rejection"] = makeUtf8(result.failure->message);
  if (const std::optional<Violation> &broken = result.violation)
    header["violation"] = {int64_t(broken->limit), broken->value,
                           broken->bound};
  if (result.position) {
    header["file"] = makeUtf8(result.position->file);
    header["line"] = result.position->line;
    header["column"] = result.position->column;
  }
  std::string bytes = llvm::formatv("{0}", json::Value(std::move(header)));
  bytes += '\0';
  return result.codeHash.empty() ? bytes
                                 : bytes + runtime::serializePlan(result.plan);
}

CompileResult autosched::decodeResult(llvm::StringRef bytes) {
  auto fault = [](const std::string &problem) -> CompileResult {
    return {TrialFailure{TrialFailureKind::CompilerFault,
                         "unreadable reply from the compiler: " + problem}};
  };
  auto [header, planBytes] = bytes.split('\0');
  llvm::Expected<CompileResult> result = json::parse<CompileResult>(header);
  if (!result)
    return fault(llvm::toString(result.takeError()));
  if (!result->codeHash.empty()) {
    auto plan = runtime::deserializePlan(planBytes);
    if (!plan)
      return fault(plan.message());
    result->plan = std::move(*plan);
  }
  return std::move(*result);
}
