//===- Comparison.cpp - Compares strategies on a GPU ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// All searches share the lanes and what is known of each schedule, so nothing
// is compiled or timed twice; but each learns only from the trials that it asks
// for. As in a real run, the searches of one method and seed share a model.
//
//===----------------------------------------------------------------------===//

#include "Comparison.h"
#include "Search/Lanes.h"
#include "Search/TaskBench.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace mlir;
using namespace autosched;
using llvm::formatv;

static constexpr unsigned kRoundTrials = 25;
static constexpr int kFinalPasses = 3;

namespace {
struct Method {
  StringLiteral name;
  StrategyKind strategy;
  Rules rules;
  unsigned budgets;
};
constexpr Method kMethods[] = {
    {"default", StrategyKind::Evolution, Rules::All, 1},
    {"random", StrategyKind::Random, Rules::All, 3},
    {"Ansor's rules", StrategyKind::Evolution, Rules::Ansor, 1}};

/// What the searches of one task share.
struct Subject {
  Subject(TuningTask &task, Setup &setup) : task(task), bench(task, setup) {}

  const SearchSpace &getSpace(Rules rules) const {
    return rules == Rules::All ? *task.space : *ansorSpace;
  }
  Outcome tryOnce(Measurer &measurer, TrialRecord record);

  TuningTask &task;
  TaskBench bench;
  std::optional<SearchSpace> ansorSpace;
  std::mutex mutex;
  llvm::StringMap<Outcome> outcomeOfSequence;
  std::optional<double> bestUs;
};

struct Search {
  Subject &subject;
  const Method &method;
  LearnedModel &model;
  std::unique_ptr<Strategy> strategy;
  unsigned budget;

  unsigned trials = 0;
  bool isBusy = false;
  std::string bestSequence;
  double bestUs = INFINITY;
};

class Comparison {
public:
  Comparison(MutableArrayRef<TuningTask> tasks, Setup &setup, unsigned trials,
             unsigned seeds);
  LogicalResult run();

private:
  Search *takeSearch(Search *previous);
  void runRound(Search &search, Measurer &measurer);
  void retimeWinners(Subject &subject, Measurer &measurer);
  void print() const;

  Setup &setup;
  unsigned seeds;
  Lanes lanes;
  std::deque<Subject> subjects;
  std::deque<LearnedModel> models;
  /// By method, then seed, then task.
  std::vector<Search> searches;
  std::mutex mutex;
};
} // namespace

Outcome Subject::tryOnce(Measurer &measurer, TrialRecord record) {
  std::unique_lock lock(mutex);
  if (auto known = outcomeOfSequence.find(record.sequence);
      known != outcomeOfSequence.end())
    return known->second;
  std::optional<double> rivalUs = bestUs;
  lock.unlock();
  record = bench.run(measurer, std::move(record), rivalUs).record;
  lock.lock();
  if (!record.failure)
    bestUs = std::min(record.latencyUs, bestUs.value_or(INFINITY));
  return outcomeOfSequence[record.sequence] = {record.latencyUs,
                                               record.failure};
}

Comparison::Comparison(MutableArrayRef<TuningTask> tasks, Setup &setup,
                       unsigned trials, unsigned seeds)
    : setup(setup), seeds(seeds), lanes(tasks, setup) {
  for (TuningTask &task : tasks)
    subjects.emplace_back(task, setup);
  setup.forEach(tasks.size(), [&](size_t index) {
    Rejections rejections;
    subjects[index].ansorSpace.emplace(tasks[index].space->getFamilies(),
                                       setup.device, rejections, Rules::Ansor);
  });
  for (const Method &method : kMethods) {
    for (unsigned seed = 0; seed < seeds; ++seed) {
      LearnedModel &model = models.emplace_back(getSpaces(tasks), seed);
      for (Subject &subject : subjects)
        searches.push_back(
            {subject, method, model,
             createStrategy(
                 method.strategy, subject.getSpace(method.rules), model,
                 seed ^ llvm::xxh3_64bits(subject.task.description.key)),
             method.budgets * trials});
    }
  }
}

/// The free search that has most left to do, so that all end together.
Search *Comparison::takeSearch(Search *previous) {
  std::lock_guard lock(mutex);
  if (previous)
    previous->isBusy = false;
  Search *next = nullptr;
  for (Search &search : searches)
    if (!search.isBusy && search.budget - search.trials >
                              (next ? next->budget - next->trials : 0))
      next = &search;
  if (next)
    next->isBusy = true;
  return next;
}

void Comparison::runRound(Search &search, Measurer &measurer) {
  Subject &subject = search.subject;
  bool isPrepared = subject.bench.prepare(measurer);
  unsigned end = std::min(search.budget, search.trials + kRoundTrials);
  for (; search.trials < end; ++search.trials) {
    std::optional<PointId> point =
        search.strategy->propose(search.trials >= kEndingShare * search.budget);
    if (!point || !isPrepared) {
      search.budget = search.trials;
      return;
    }
    TrialRecord record =
        subject.task.makeRecord(subject.getSpace(search.method.rules), *point);
    auto [latencyUs, failure] = subject.tryOnce(measurer, record);
    search.strategy->observe(*point,
                             failure ? std::nullopt : std::optional(latencyUs));
    search.model.trainIfDue();
    if (!failure && latencyUs < search.bestUs) {
      search.bestUs = latencyUs;
      search.bestSequence = record.sequence;
    }
  }
}

/// Times all winners again, in turn, since more trials mean more lucky times.
void Comparison::retimeWinners(Subject &subject, Measurer &measurer) {
  struct Winner {
    CompileResult compiled;
    double latencyUs = 0;
  };
  std::map<std::string, Winner> winners;
  for (Search &search : searches)
    if (&search.subject == &subject && !search.bestSequence.empty())
      winners.try_emplace(search.bestSequence);
  for (auto &[sequence, winner] : winners)
    winner.compiled = subject.task.compile(setup, sequence);
  bool isPrepared = subject.bench.prepare(measurer);
  for (int pass = 0; pass < kFinalPasses; ++pass) {
    for (auto &[sequence, winner] : winners) {
      Outcome outcome = measure(measurer, winner.compiled.plan, kFinalBudgetMs);
      winner.latencyUs += outcome.failure || !isPrepared
                              ? INFINITY
                              : outcome.latencyUs / kFinalPasses;
    }
  }
  for (Search &search : searches)
    if (&search.subject == &subject && !search.bestSequence.empty())
      search.bestUs = winners[search.bestSequence].latencyUs;
}

void Comparison::print() const {
  raw_ostream &out = llvm::outs();
  out << formatv("Best time in us for each seed, {0} on {1}\n\n| Task |",
                 stringify(setup.getSource()), setup.getRuntime());
  size_t tasks = subjects.size(), methods = std::size(kMethods);
  unsigned trials = *setup.maxTrials;
  for (const Method &method : kMethods)
    out << formatv(" {0}, {1} trials |", method.name, method.budgets * trials);
  out << "\n|---|---|---|---|\n";

  auto getUs = [&](size_t method, size_t seed, size_t task) {
    return searches[(method * seeds + seed) * tasks + task].bestUs;
  };
  std::vector<double> logRatios(methods);
  std::vector<unsigned> matches(methods);
  for (auto [task, subject] : llvm::enumerate(subjects)) {
    out << "| " << subject.task.name << " |";
    for (size_t method = 0; method < methods; ++method) {
      for (size_t seed = 0; seed < seeds; ++seed) {
        out << formatv(" {0:f2}", getUs(method, seed, task));
        double ratio = getUs(method, seed, task) / getUs(0, seed, task);
        logRatios[method] += std::log(ratio) / double(tasks * seeds);
        matches[method] += ratio >= 1;
      }
      out << " |";
    }
    out << "\n";
  }
  out << "| time over the default's, geometric mean |";
  for (double logRatio : logRatios)
    out << formatv(" {0:f3} |", std::exp(logRatio));
  out << "\n| searches in which the default is at least as fast | |";
  for (unsigned count : llvm::drop_begin(matches))
    out << formatv(" {0} of {1} |", count, tasks * seeds);
  out << "\n";
}

LogicalResult Comparison::run() {
  printProgress(
      formatv("{0} searches on {1} lane(s)", searches.size(), lanes.size()));
  lanes.onEach([&](Measurer &measurer) {
    for (Search *search = nullptr; (search = takeSearch(search));) {
      runRound(*search, measurer);
      if (search->trials == search->budget)
        printProgress(formatv(
            "{0,4:f0} s: {1}, {2}: {3:f2} us", setup.getElapsedSeconds(),
            search->subject.task.name, search->method.name, search->bestUs));
    }
  });
  lanes.forEach(subjects.size(), [&](size_t index, Measurer &measurer) {
    retimeWinners(subjects[index], measurer);
  });
  for (const Subject &subject : subjects)
    if (!subject.bench.getProblem().empty())
      return emitError(subject.task.function->getLoc())
             << "task @" << subject.task.name
             << " cannot be measured: " << subject.bench.getProblem();
  print();
  return success();
}

LogicalResult autosched::compareStrategies(ModuleOp module,
                                           const SearchOptions &options,
                                           unsigned trials, unsigned seeds) {
  SearchOptions measuring = options;
  measuring.measure = "device";
  measuring.trials = std::to_string(trials);
  std::unique_ptr<Setup> setup = Setup::create(module, measuring);
  if (!setup)
    return failure();
  FailureOr<std::vector<TuningTask>> tasks = loadTasks(module, *setup);
  if (failed(tasks))
    return failure();
  if (tasks->empty())
    return emitError(module.getLoc(), "there is no task to search");
  return Comparison(*tasks, *setup, trials, seeds).run();
}
