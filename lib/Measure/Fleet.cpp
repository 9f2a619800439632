//===- Fleet.cpp - The machines and GPUs of a search ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/Fleet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/thread.h"

using namespace autosched;
using namespace autosched::runtime;

static constexpr size_t kMaxHosts = 1024;

using Command = std::vector<std::string>;

/// LLVM's tokenizer would drop a word that is "", take a backslash for an
/// escape, and accept a quote that is not closed.
static llvm::Expected<std::vector<Command>>
splitCommands(llvm::StringRef list) {
  std::vector<Command> commands(1);
  bool isInWord = false;
  char quote = 0;
  for (char letter : list) {
    if (!quote && (letter == ';' || llvm::isSpace(letter))) {
      isInWord = false;
      if (letter == ';' || letter == '\n')
        commands.emplace_back();
      continue;
    }
    if (!std::exchange(isInWord, true))
      commands.back().emplace_back();
    if (quote ? letter == quote : letter == '"' || letter == '\'')
      quote = quote ? '\0' : letter;
    else
      commands.back().back() += letter;
  }
  if (quote)
    return llvm::createStringError("has a quote that is not closed");
  std::erase(commands, Command());
  return commands;
}

llvm::Expected<Hosts>
autosched::parseHosts(llvm::StringRef list,
                      std::chrono::milliseconds patience) {
  llvm::Expected<std::vector<Command>> commands = splitCommands(list);
  if (!commands)
    return commands.takeError();
  if (commands->size() > kMaxHosts)
    return llvm::createStringError("names more than " + llvm::Twine(kMaxHosts) +
                                   " machines");
  Hosts hosts;
  for (Command &command : *commands)
    hosts.push_back(command == Command{"local"}
                        ? getLocalHost()
                        : makeRemoteHost(std::move(command), patience));
  return hosts.empty() ? Hosts{getLocalHost()} : hosts;
}

void autosched::forEachHost(const Hosts &hosts,
                            llvm::function_ref<void(size_t)> work) {
  std::vector<llvm::thread> threads;
  for (size_t index = 0; index < hosts.size(); ++index)
    threads.emplace_back([=] { work(index); });
  for (llvm::thread &thread : threads)
    thread.join();
}

std::string Gpu::getName() const {
  if (host == getLocalHost())
    return concat("GPU ", ordinal);
  return concat("GPU ", ordinal, " of '", host->getName(), "'");
}

Result<Fleet> autosched::findGpus(const Hosts &hosts,
                                  const DriverOptions &driver) {
  std::vector<Result<DeviceProperties>> devices(hosts.size(), Failure());
  std::vector<std::string> whyNoTurns(hosts.size());
  forEachHost(hosts, [&](size_t index) {
    if (Status reached = hosts[index]->describe(); !reached) {
      devices[index] = reached.failure();
      return;
    }
    WorkerClient worker({.driver = driver, .host = hosts[index]});
    devices[index] = worker.describeDevice();
    whyNoTurns[index] = worker.getWhyNoTurns();
  });

  Fleet fleet;
  std::vector<std::string> reasons;
  for (auto [host, device, why] : llvm::zip_equal(hosts, devices, whyNoTurns)) {
    std::string name = "'" + host->getName() + "'";
    if (!device) {
      bool isPlain = device.message().starts_with(name) ||
                     (hosts.size() == 1 && host == getLocalHost());
      reasons.push_back((isPlain ? "" : name + ": ") + device.message());
      continue;
    }
    if (fleet.gpus.empty())
      fleet.kind = *device;
    if (!areInterchangeable(*device, fleet.kind)) {
      reasons.push_back(name + " has a " + describeKind(*device) +
                        ", but the first has a " + describeKind(fleet.kind));
      continue;
    }
    for (int ordinal : device->ordinals)
      fleet.gpus.push_back({host, ordinal});
    if (!why.empty())
      fleet.warnings.push_back("other processes may disturb the times of " +
                               name + ": " + why);
  }
  if (fleet.gpus.empty())
    return Failure{llvm::join(reasons, "; "), devices.front().failure().kind};
  for (const std::string &reason : reasons)
    fleet.warnings.push_back("a worker is left out: " + reason);
  return fleet;
}
