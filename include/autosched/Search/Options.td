//===- Options.td - The options of a search -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SEARCH_OPTIONS_TD
#define AUTOSCHED_SEARCH_OPTIONS_TD

include "autosched/Device/Options.td"

// Read with `SearchOptions::of` (Options.h). The numbers are strings so that
// "left out" needs no magic value, and bad ones get a helpful message.
defvar Autosched_SearchOptions = !listconcat(Autosched_DeviceOptions, [
  Option<"trials", "trials", "std::string", [{""}],
         "Most candidates to try in this run, over all tasks; 0 for no search">,
  Option<"seconds", "seconds", "std::string", [{""}],
         "Most seconds to search for (default: 300, unless trials is given)">,
  Option<"measure", "measure", "std::string", [{"auto"}],
         "How to judge candidates: device, model, or auto for the GPU if a "
         "matching one is attached">,
  Option<"on", "on", "std::string", [{"auto"}],
         "The driver to measure with: auto, hip, cuda or emulator">,
  Option<"db", "db", "std::string", [{""}],
         "The tuning database, which a later run continues">,
  Option<"seed", "seed", "uint64_t", "0",
         "Seeds the search and the inputs that candidates are checked on">,
  Option<"jobs", "jobs", "unsigned", "0",
         "Candidates to work on at once (default: one per core)">,
  Option<"dump", "dump", "std::string", [{""}],
         "A folder to write the schedules, and any kernels, to">,
  Option<"schedules", "schedules", "std::string", [{""}],
         "A folder of <task>.schedule.mlir files to use in place of a search">,
  Option<"report", "report", "std::string", [{""}],
         "A file to write the result table to, as JSON">,
  Option<"strategy", "strategy", "std::string", [{"evolution"}],
         "How to search on a GPU: evolution, random or exhaustive">,
  Option<"rules", "rules", "std::string", [{"all"}],
         "Which points of the sketches to search: all, or ansor for exact "
         "divisors, no split across workgroups and no double buffering">,
  Option<"variants", "variants", "unsigned", "6",
         "Most schedules for a task of dynamic shape, among which the sizes "
         "of a call choose">,
  Option<"templates", "templates", "std::string", [{"alone"}],
         "Whether a schedule with open choices is searched alone, or beside "
         "the sketches">,
  Option<"workers", "workers", "std::string", [{""}],
         "Where to measure: commands that run `autosched-worker --serve`, or "
         "local, with semicolons between them (default: local)">,
  Option<"compilers", "compilers", "std::string", [{""}],
         "Where to compile candidates, in the same form (default: local)">,
  Option<"timeout", "timeout", "std::string", [{""}],
         "Seconds after which a candidate counts as hung, and a silent "
         "worker as lost (default: 10, and more for slow tasks)">,
]);

#endif // AUTOSCHED_SEARCH_OPTIONS_TD
