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

// SQLite's date functions would refuse +0000 and leap seconds, which exports
// may have, and take a time without a zone for UTC.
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

  using namespace std::chrono;
  year_month_day date =
      year(1900 + time.tm_year) / (time.tm_mon + 1) / time.tm_mday;
  sys_seconds whole = sys_days(date) + hours(time.tm_hour) +
                      minutes(time.tm_min) +
                      seconds(time.tm_sec - time.tm_gmtoff);
  if (!date.ok() || time.tm_sec > 60 || whole < sys_seconds())
    return std::nullopt;
  return double(whole.time_since_epoch().count()) +
         std::stod("0." + digits.take_front(3).str());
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
