//===- Import.cpp - Fuzzes the reader of exported databases ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "JsonLines.h"
#include "Moments.h"

#include <cmath>

using namespace autosched;
using namespace autosched::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::Error error = forEachRow(
      llvm::StringRef(toText(data, size)), "file", [](const Row &row) {
        if (const auto *trial = std::get_if<StoredTrial>(&row)) {
          const TrialRecord &record = trial->record;
          require(record.failure ||
                  (std::isfinite(record.latencyUs) && record.latencyUs > 0));
          require(parseMoment(trial->endedAt).has_value());
        }
        return llvm::Error::success();
      });
  require(!error || llvm::toString(std::move(error)).starts_with("file:"));
  return 0;
}
