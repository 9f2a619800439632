//===- Moments.cpp - The moments that a database holds --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Moments.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <cstdio>
#include <ctime>

using namespace autosched;
using namespace llvm;

/// A moment without its fraction of a second, as in 2026-01-31T23:59:59.
static std::string printWholeSeconds(std::time_t seconds) {
  std::tm time = {};
  char text[32] = {};
  std::strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &time));
  return text;
}

std::optional<double> autosched::parseMoment(StringRef moment) {
  static const Regex form(
      "^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}\\.[0-9]{3}Z$");
  if (!form.match(moment))
    return std::nullopt;
  std::tm time = {};
  int milliseconds = 0;
  std::sscanf(moment.str().c_str(), "%d-%d-%dT%d:%d:%d.%d", &time.tm_year,
              &time.tm_mon, &time.tm_mday, &time.tm_hour, &time.tm_min,
              &time.tm_sec, &milliseconds);
  time.tm_year -= 1900;
  time.tm_mon -= 1;
  // `timegm` takes February 30 for a day in March, so the result is printed
  // back. A leap second counts as the one after it.
  int leapSeconds = time.tm_sec == 60;
  time.tm_sec -= leapSeconds;
  std::time_t seconds = timegm(&time);
  constexpr size_t minuteLength = StringRef("2026-01-31T23:59").size();
  if (!moment.starts_with(printWholeSeconds(seconds).substr(0, minuteLength)))
    return std::nullopt;
  return double(seconds + leapSeconds) + milliseconds / 1e3;
}

std::optional<Moment> autosched::normalizeMoment(StringRef text) {
  static const Regex form("^([-0-9]{10})[T ]([:0-9]{8})(\\.[0-9]+)?"
                          "(Z|([-+])([01][0-9]):?([0-5][0-9]))$");
  enum { Date = 1, Time, Fraction, Zone, ZoneSign, ZoneHours, ZoneMinutes };
  SmallVector<StringRef, 8> parts;
  if (!form.match(text, &parts))
    return std::nullopt;
  std::optional<double> local =
      parseMoment((parts[Date] + "T" + parts[Time] + ".000Z").str());
  if (!local)
    return std::nullopt;
  int64_t hours = 0, minutes = 0;
  if (parts[Zone] != "Z" && to_integer(parts[ZoneHours], hours, 10) &&
      to_integer(parts[ZoneMinutes], minutes, 10))
    minutes = (parts[ZoneSign] == "-" ? -1 : 1) * (60 * hours + minutes);
  Moment moment = printWholeSeconds(int64_t(*local) - 60 * minutes) + "." +
                  (parts[Fraction].substr(1) + "000").str().substr(0, 3) + "Z";
  return parseMoment(moment) ? std::optional(moment) : std::nullopt;
}
