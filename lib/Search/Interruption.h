//===- Interruption.h - Turns Ctrl-C into a request to stop -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_INTERRUPTION_H
#define AUTOSCHED_LIB_SEARCH_INTERRUPTION_H

namespace autosched {

/// While one lives, the first SIGINT or SIGTERM is only noted. A second has its
/// usual effect.
class Interruption {
public:
  Interruption();
  Interruption(const Interruption &) = delete;
  Interruption &operator=(const Interruption &) = delete;
  ~Interruption();

  /// Any thread may ask.
  static bool isRequested();
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_INTERRUPTION_H
