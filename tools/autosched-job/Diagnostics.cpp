//===- Diagnostics.cpp - Keeps a job's diagnostics for its caller ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Job.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched::job;

/// A quoted line of the source may hold a whole tensor.
static constexpr size_t kMaxLineBytes = 1000;

static StringRef stringify(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Note:
    return "note";
  case DiagnosticSeverity::Warning:
    return "warning";
  case DiagnosticSeverity::Error:
    return "error";
  case DiagnosticSeverity::Remark:
    return "remark";
  }
  llvm_unreachable("unknown severity");
}

/// Shortens long lines, and drops the job's folder, which will not last.
static std::string tidy(StringRef text, StringRef folder) {
  SmallVector<std::string> lines;
  for (StringRef line : llvm::split(text.rtrim('\n'), '\n')) {
    line.consume_front("<unknown>:0: ");
    SmallVector<StringRef> pieces;
    line.split(pieces, folder);
    std::string &kept = lines.emplace_back(llvm::join(pieces, ""));
    if (kept.size() > kMaxLineBytes)
      kept.replace(kMaxLineBytes, std::string::npos, "...");
  }
  return autosched::makeUtf8(llvm::join(lines, "\n"));
}

DiagnosticRecorder::DiagnosticRecorder(const Job &job)
    : job(job), all(job.getPath(kDiagnosticsFile), ignored),
      errors(job.getPath(kErrorsFile), ignored),
      renderer(*job.sources, job.context, renderedStream) {
  job.context->printOpOnDiagnostic(false);
  job.context->getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { record(diagnostic); });
}

void DiagnosticRecorder::record(Diagnostic &diagnostic) {
  rendered.clear();
  renderer.emitDiagnostic(diagnostic);
  std::string folder = job.getPath(""), location;
  if (auto at = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    location = llvm::formatv("{0}:{1}:{2}", at.getFilename().getValue(),
                             at.getLine(), at.getColumn());
  std::string text = tidy(rendered, folder);
  all << llvm::json::Value(llvm::json::Object{
             {"severity", stringify(diagnostic.getSeverity())},
             {"location", tidy(location, folder)},
             {"message", tidy(diagnostic.str(), folder)},
             {"text", text}})
      << "\n";
  all.flush();
  if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
    return;
  errors << text << "\n";
  errors.flush();
}
