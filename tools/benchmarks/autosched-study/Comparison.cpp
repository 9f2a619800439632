//===- Comparison.cpp - Compares strategies on a GPU ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// All searches share the threads and what is known of each schedule, so nothing
// is compiled or timed twice; but each learns only from the trials that it asks
// for. As in a real run, the searches of one method and seed share a model.
//
//===----------------------------------------------------------------------===//

#include "Comparison.h"
#include "Search/Trials/Halving.h"
#include "Search/Trials/TrialThreads.h"
#include "autosched/Search/Files.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace mlir;
using namespace autosched;
using llvm::formatv;

/// How many trials a thread makes for one search before it takes another.
static constexpr unsigned kRoundTrials = 25;
/// How often the winners are timed side by side.
static constexpr int kJudgingPasses = 5;

namespace {
struct Method {
  StringLiteral name;
  StrategyKind strategy;
  Rules rules;
  /// Its trials, over the default strategy's.
  unsigned budgets;
};
constexpr Method kMethods[] = {
    {"default", StrategyKind::Evolution, Rules::All, 1},
    {"random", StrategyKind::Random, Rules::All, 3},
    {"Ansor's rules", StrategyKind::Evolution, Rules::Ansor, 1}};

/// A point that has been tried.
struct Result {
  PointId point;
  std::string codeHash;
  Outcome outcome;
};

/// What the searches of one task share.
struct Subject {
  Subject(TuningTask &task, Setup &setup)
      : task(task), setup(setup), bench(task, setup) {}

  const SearchSpace &getSpace(Rules rules) const {
    return rules == Rules::All ? *task.space : *ansorSpace;
  }
  Result tryOnce(Measurer &measurer, Rules rules, PointId point);
  const runtime::LaunchPlan &getPlan(Rules rules, const Result &result);

  TuningTask &task;
  Setup &setup;
  TaskBench bench;
  std::optional<SearchSpace> ansorSpace;
  std::mutex mutex;
  llvm::StringMap<Result> resultOfSequence;
  /// Of the finalists only.
  llvm::StringMap<runtime::LaunchPlan> planOfCode;
  std::optional<double> bestUs;
};

/// One task, searched by one method under one seed.
struct Search {
  Subject &subject;
  const Method &method;
  LearnedModel &model;
  std::unique_ptr<Strategy> strategy;
  unsigned seed;
  unsigned budget;

  unsigned trials = 0;
  bool isBusy = false;
  std::vector<Result> results;
  /// With the times of the finals, best first.
  std::vector<Result> finalists;
  /// The first finalist's time beside the winners of the other searches.
  double bestUs = INFINITY;
};

class Comparison {
public:
  Comparison(MutableArrayRef<TuningTask> tasks, Setup &setup, unsigned trials,
             unsigned seeds);
  LogicalResult run();
  void printTrace(raw_ostream &out) const;

private:
  Search *takeSearch(Search *previous);
  void runRound(Search &search, Measurer &measurer);
  void judgeWinners(Subject &subject, Measurer &measurer);
  void print() const;

  Setup &setup;
  unsigned seeds;
  TrialThreads threads;
  std::deque<Subject> subjects;
  std::deque<LearnedModel> models;
  /// By method, then seed, then task.
  std::vector<Search> searches;
  std::mutex mutex;
};
} // namespace

Result Subject::tryOnce(Measurer &measurer, Rules rules, PointId point) {
  TrialRecord record = task.makeRecord(getSpace(rules), point);
  std::unique_lock lock(mutex);
  if (auto known = resultOfSequence.find(record.sequence);
      known != resultOfSequence.end())
    return {point, known->second.codeHash, known->second.outcome};
  std::optional<double> rivalUs = bestUs;
  lock.unlock();
  record = bench.run(measurer, std::move(record), rivalUs).record;
  lock.lock();
  if (!record.failure)
    bestUs = std::min(record.latencyUs, bestUs.value_or(INFINITY));
  return resultOfSequence[record.sequence] = {
             point, record.codeHash, {record.latencyUs, record.failure}};
}

const runtime::LaunchPlan &Subject::getPlan(Rules rules, const Result &result) {
  std::unique_lock lock(mutex);
  if (auto known = planOfCode.find(result.codeHash); known != planOfCode.end())
    return known->second;
  lock.unlock();
  CompileResult compiled = task.compile(
      setup, task.makeRecord(getSpace(rules), result.point).sequence);
  lock.lock();
  return planOfCode.try_emplace(result.codeHash, std::move(compiled.plan))
      .first->second;
}

/// The finals of a real run, which every strategy gets.
static void holdFinals(Search &search, Measurer &measurer) {
  std::vector<Result> ranking = search.results, field;
  llvm::erase_if(ranking, [](const Result &result) {
    return result.outcome.failure.has_value();
  });
  llvm::sort(ranking, [](const Result &first, const Result &second) {
    return std::tie(first.outcome.latencyUs, first.point) <
           std::tie(second.outcome.latencyUs, second.point);
  });
  std::vector<const runtime::LaunchPlan *> plans;
  for (const Result &result : ranking) {
    if (field.size() == kMaxFinalists ||
        result.outcome.latencyUs >
            kFinalistMargin * ranking.front().outcome.latencyUs)
      break;
    const runtime::LaunchPlan *plan =
        &search.subject.getPlan(search.method.rules, result);
    if (llvm::is_contained(plans, plan))
      continue;
    field.push_back(result);
    plans.push_back(plan);
  }
  for (const auto &[index, outcome] :
       rankByHalving(measurer, plans, kFinalRungs))
    if (!outcome.failure)
      search.finalists.push_back(
          {field[index].point, field[index].codeHash, outcome});
}

Comparison::Comparison(MutableArrayRef<TuningTask> tasks, Setup &setup,
                       unsigned trials, unsigned seeds)
    : setup(setup), seeds(seeds), threads(tasks, setup) {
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
             seed, method.budgets * trials});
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
      break;
    }
    search.results.push_back(
        subject.tryOnce(measurer, search.method.rules, *point));
    const Outcome &outcome = search.results.back().outcome;
    search.strategy->observe(*point, outcome.failure
                                         ? std::nullopt
                                         : std::optional(outcome.latencyUs));
    search.model.trainIfDue();
  }
  if (search.trials < search.budget)
    return;
  holdFinals(search, measurer);
  printProgress(formatv("{0,4:f0} s: {1}, {2}, seed {3}",
                        setup.getElapsedSeconds(), subject.task.name,
                        search.method.name, search.seed));
}

/// Times the winners of all searches side by side, on one worker.
void Comparison::judgeWinners(Subject &subject, Measurer &measurer) {
  std::map<const runtime::LaunchPlan *, std::vector<Search *>> searchesOfWinner;
  for (Search &search : searches)
    if (&search.subject == &subject && !search.finalists.empty())
      searchesOfWinner[&subject.getPlan(search.method.rules,
                                        search.finalists.front())]
          .push_back(&search);
  if (!subject.bench.prepare(measurer))
    return;
  for (int pass = 0; pass < kJudgingPasses; ++pass) {
    for (const auto &[plan, winners] : searchesOfWinner) {
      Outcome outcome = measure(measurer, *plan, kFinalBudgetMs);
      for (Search *search : winners)
        search->bestUs =
            (pass == 0 ? 0 : search->bestUs) +
            (outcome.failure ? INFINITY : outcome.latencyUs / kJudgingPasses);
    }
  }
}

void Comparison::printTrace(raw_ostream &out) const {
  out << "task\tmethod\tseed\tstage\trank\tpredicted_us\t"
         "latency_us\tschedule\n";
  for (const Search &search : searches) {
    const SearchSpace &space = search.subject.getSpace(search.method.rules);
    auto printRows = [&](StringRef stage, ArrayRef<Result> results) {
      for (const auto &[point, codeHash, outcome] : results)
        out << formatv(
            "{0}\t{1}\t{2}\t{3}\t{4}\t{5:f2}\t{6}\t{7}\n",
            search.subject.task.name, search.method.name, search.seed, stage,
            point, space.getPredictedUs(point),
            outcome.failure ? "NA" : formatv("{0:f2}", outcome.latencyUs).str(),
            describeDecisions(space.describe(point)));
    };
    printRows("trial", search.results);
    printRows("final", search.finalists);
  }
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
  printProgress(formatv("{0} searches on {1} thread(s)", searches.size(),
                        threads.size()));
  threads.onEach([&](Measurer &measurer) {
    for (Search *search = nullptr; (search = takeSearch(search));)
      runRound(*search, measurer);
  });
  threads.forEach(subjects.size(), [&](size_t index, Measurer &measurer) {
    judgeWinners(subjects[index], measurer);
  });
  if (std::string problem = setup.getFatalError(); !problem.empty())
    return emitError(subjects.front().task.function->getLoc(), problem);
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
                                           unsigned trials, unsigned seeds,
                                           StringRef tracePath) {
  if (!tracePath.empty())
    if (std::error_code code = probeFile(tracePath))
      return emitError(module.getLoc())
             << "trace '" << tracePath
             << "' cannot be written: " << code.message();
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
  Comparison comparison(*tasks, *setup, trials, seeds);
  if (failed(comparison.run()))
    return failure();
  if (!tracePath.empty())
    if (llvm::Error error = writeFile(
            tracePath, [&](raw_ostream &out) { comparison.printTrace(out); }))
      return emitError(module.getLoc(), llvm::toString(std::move(error)));
  return success();
}
