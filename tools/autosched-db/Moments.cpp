//===- Moments.cpp - The moments that a database holds --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Moments.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <ctime>

using namespace autosched;
using namespace llvm;

std::optional<double> autosched::parseMoment(StringRef moment) {
  std::string text = moment.str();
  std::tm time = {};
  const char *end = strptime(text.c_str(), "%FT%T", &time);
  if (!end && !(end = strptime(text.c_str(), "%F %T", &time)))
    return std::nullopt;
  StringRef rest = end;
  StringRef digits = rest.consume_front(".") ? rest.take_while(isDigit) : "";
  if (strptime(rest.data() + digits.size(), "%z", &time) !=
      text.c_str() + text.size())
    return std::nullopt;

  // `timegm` ignores the zone, and takes February 30 for a day in March.
  std::tm minute = time;
  minute.tm_sec = 0;
  std::time_t seconds = timegm(&minute) + time.tm_sec - time.tm_gmtoff;
  if (minute.tm_mday != time.tm_mday || time.tm_sec > 60 || seconds < 0)
    return std::nullopt;
  return double(seconds) + std::stod("0." + digits.take_front(3).str());
}

std::optional<Moment> autosched::normalizeMoment(StringRef text) {
  std::optional<double> seconds = parseMoment(text);
  if (!seconds)
    return std::nullopt;
  Moment moment =
      printMoment(std::chrono::milliseconds(std::llround(*seconds * 1e3)));
  // Its zone may have taken it past the year 9999.
  return parseMoment(moment) ? std::optional(moment) : std::nullopt;
}
