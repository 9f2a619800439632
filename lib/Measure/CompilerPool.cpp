//===- CompilerPool.cpp - Compiles candidates in child processes ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/CompilerPool.h"
#include "llvm/ADT/StringExtras.h"

using namespace autosched;
using runtime::Result;

/// Far above any sound candidate, so that a busy machine changes no result.
static constexpr std::chrono::seconds kCompileTimeout{120};
/// An MLIR context never frees an attribute, and code objects are attributes.
static constexpr unsigned kRequestsPerChild = 500;
/// A candidate that loses this many compilers is taken to be the cause.
static constexpr int kMaxLosses = 3;
/// As many children as `autosched-worker --serve` will start.
static constexpr unsigned kMaxJobsPerHost = 1024;

CompilerPool::CompilerPool(std::string executable)
    : executable(std::move(executable)) {}

CompilerPool::~CompilerPool() = default;

/// Returns the host's cores, if its compiler gives the code that ours does.
static Result<unsigned> checkCompiler(runtime::Host &host) {
  Result<runtime::HostDescription> theirs = host.describe();
  AUTOSCHED_TRY(theirs);
  std::string release = runtime::getLocalHost()->describe()->release;
  if (theirs->release != release)
    return runtime::fail("'", host.getName(), "' has autosched ",
                         theirs->release, ", but this is ", release);
  if (!theirs->hasCompiler)
    return runtime::fail("'", host.getName(),
                         "' has no autosched-compiler beside its worker");
  return std::clamp(theirs->jobs, 1U, kMaxJobsPerHost);
}

llvm::Error CompilerPool::spreadOver(const Hosts &hosts, Reporter reporter) {
  report = std::move(reporter);
  std::vector<Result<unsigned>> cores(hosts.size(), 0U);
  forEachHost(hosts, [&](size_t index) {
    cores[index] = checkCompiler(*hosts[index]);
  });
  std::vector<std::string> reasons;
  for (auto [host, count] : llvm::zip_equal(hosts, cores)) {
    if (count)
      jobs += sites.emplace_back(Site{host, *count}).jobs;
    else
      reasons.push_back(count.message());
  }
  if (sites.empty())
    return llvm::createStringError("cannot compile: " +
                                   llvm::join(reasons, "; "));
  for (const std::string &reason : reasons)
    report("a compiler is left out: " + reason);
  return llvm::Error::success();
}

/// Counts one more request at the site that is least busy for its cores.
CompilerPool::Site &CompilerPool::enterSite() {
  std::lock_guard lock(mutex);
  auto getLoad = [](const Site &site) { return (site.busy + 0.5) / site.jobs; };
  Site *best = nullptr;
  for (Site &site : sites)
    if (!site.isGone && (!best || getLoad(site) < getLoad(*best)))
      best = &site;
  Site &site = best ? *best : lastResort;
  ++site.busy;
  return site;
}

/// Has an idle or a new child of `site` answer, and undoes `enterSite`.
Result<std::string> CompilerPool::ask(Site &site, const std::string &request) {
  std::unique_lock lock(mutex);
  Compiler compiler;
  if (!site.idle.empty()) {
    compiler = std::move(site.idle.back());
    site.idle.pop_back();
  } else if (site.host) {
    compiler.child = site.host->makeChild(runtime::HostProgram::Compiler);
  } else {
    compiler.child =
        std::make_unique<runtime::ChildProcess>(std::vector{executable});
  }
  lock.unlock();
  Result<std::string> reply = compiler.child->request(request, kCompileTimeout);
  if (++compiler.requests % kRequestsPerChild == 0)
    compiler.child->stop();

  lock.lock();
  --site.busy;
  // What has befallen this child may well have befallen the idle ones.
  std::vector<Compiler> suspects;
  if (!reply && reply.failure().kind == runtime::FailureKind::Lost)
    suspects.swap(site.idle);
  site.idle.push_back(std::move(compiler));
  lock.unlock();
  return reply;
}

void CompilerPool::drop(Site &site, const std::string &reason) {
  std::lock_guard lock(mutex);
  if (!std::exchange(site.isGone, true))
    report("going on without a compiler: " + reason);
}

CompileResult CompilerPool::compile(const CompileRequest &request) {
  using Kind = runtime::FailureKind;
  std::string bytes = encode(request);
  for (int losses = 0;;) {
    Site &site = enterSite();
    Result<std::string> reply = ask(site, bytes);
    if (reply)
      return decodeResult(*reply);
    CompileResult fault{
        TrialFailure{TrialFailureKind::CompilerFault, reply.message()}};
    Kind kind = reply.failure().kind;
    if (kind == Kind::Crash || kind == Kind::Timeout)
      return fault;
    // Anything but a loss means that no child has seen the request.
    runtime::Status health = kind != Kind::Lost ? reply.failure()
                             : site.host        ? site.host->describe()
                                                : runtime::Status();
    fault.isLost = !health;
    if (!health && &site != &lastResort)
      drop(site, health.message());
    else if (!health || ++losses == kMaxLosses)
      return fault;
  }
}
