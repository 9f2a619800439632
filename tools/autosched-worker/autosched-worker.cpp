//===- autosched-worker.cpp - Measures candidates for a search ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// With no argument it is the child that holds a GPU (Worker.h). With `--serve`
// it starts such children for a search on another machine (Relay.h).
//
//===----------------------------------------------------------------------===//

#include "Relay.h"
#include "Runtime/Processes/Frames.h"
#include "Worker.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <span>

using namespace autosched::runtime;

static constexpr const char *usage =
    R"(Usage: autosched-worker --serve [--jobs=N]

Lends this machine to a search, over standard input and output. Name the command
in the search's workers= to measure here, or in its compilers= to compile here:

  --autosched="workers='ssh box autosched-worker --serve'"

  --jobs=N    how many candidates to compile at once (default: one per core)
  --version   print the release and the version of the protocol
)";

static bool parseJobs(std::string_view flag, uint32_t &jobs) {
  constexpr std::string_view prefix = "--jobs=";
  if (!flag.starts_with(prefix))
    return false;
  const char *end = flag.data() + flag.size();
  auto [rest, error] = std::from_chars(flag.data() + prefix.size(), end, jobs);
  return error == std::errc() && rest == end && jobs > 0;
}

int main(int argc, char **argv) {
  if (argc == 1) {
    // Each of HIP's streams would keep a hardware queue, of which a GPU has
    // few.
    setenv("GPU_MAX_HW_QUEUES", "1", /*overwrite=*/false);
    Worker worker;
    int code = serveRequests(
        [&](std::string_view message) { return worker.handle(message); });
    std::fputs("For a search on another machine, add --serve.\n", stderr);
    return code;
  }

  HostDescription host = *getLocalHost()->describe();
  bool serves = false;
  for (std::string_view flag : std::span(argv + 1, argv + argc)) {
    if (flag == "--help" || flag == "-h")
      return std::fputs(usage, stdout) < 0;
    if (flag == "--version")
      return std::printf("autosched-worker %s, protocol %u\n",
                         host.release.c_str(), workerProtocolVersion) < 0;
    if (flag == "--serve") {
      serves = true;
    } else if (!parseJobs(flag, host.jobs)) {
      std::fprintf(stderr, "autosched-worker: bad argument '%s'\n\n",
                   std::string(flag).c_str());
      serves = false;
      break;
    }
  }
  if (serves)
    relayRequests(host);
  std::fputs(usage, stderr);
  return 2;
}
