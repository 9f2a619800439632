//===- Sequences.cpp - Schedules as IR, as text and as files --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Sequences.h"
#include "autosched/Dialect/TransformOps/Migration.h"
#include "autosched/Graph/Task.h"
#include "autosched/Input/Source.h"
#include "autosched/Measure/Candidate.h"
#include "autosched/Search/Files.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace autosched;
using transform::NamedSequenceOp;

static constexpr StringLiteral kFileSuffix = ".schedule.mlir";

static void allowSequences(ModuleOp module) {
  module->setAttr(transform::TransformDialect::kWithNamedSequenceAttrName,
                  UnitAttr::get(module.getContext()));
}

static OwningOpRef<ModuleOp> createSequenceModule(MLIRContext *context) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  allowSequences(*module);
  return module;
}

static OpPrintingFlags getPrintingFlags(bool withLocations) {
  return OpPrintingFlags()
      .useLocalScope()
      .assumeVerified()
      .printGenericOpForm(false)
      .enableDebugInfo(withLocations);
}

static std::string printSequence(NamedSequenceOp sequence, bool withLocations) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  sequence->print(stream, getPrintingFlags(withLocations));
  return text + "\n";
}

std::string autosched::printCandidate(const Sketch &sketch,
                                      ArrayRef<int64_t> decisions,
                                      MLIRContext *context) {
  OwningOpRef<ModuleOp> holder = createSequenceModule(context);
  auto builder = OpBuilder::atBlockEnd(holder->getBody());
  return printSequence(sketch.build(builder, holder->getLoc(),
                                    kCandidateScheduleName, decisions),
                       /*withLocations=*/false);
}

static std::string getScheduleName(func::FuncOp task) {
  return (task.getSymName() + "_schedule").str();
}

NamedSequenceOp autosched::findSchedule(func::FuncOp task) {
  return task->getParentOfType<ModuleOp>().lookupSymbol<NamedSequenceOp>(
      getScheduleName(task));
}

/// Copies `schedule`, first, and the sequences that it uses to a new module.
static OwningOpRef<ModuleOp> copyWithIncludes(NamedSequenceOp schedule) {
  OwningOpRef<ModuleOp> copies = createSequenceModule(schedule.getContext());
  auto module = schedule->getParentOfType<ModuleOp>();
  SetVector<Operation *> sequences;
  sequences.insert(schedule);
  for (size_t index = 0; index < sequences.size(); ++index) {
    copies->push_back(sequences[index]->clone());
    if (auto uses = SymbolTable::getSymbolUses(sequences[index]))
      for (const SymbolTable::SymbolUse &use : *uses)
        if (auto used =
                module.lookupSymbol<NamedSequenceOp>(use.getSymbolRef()))
          sequences.insert(used);
  }
  return copies;
}

OwningOpRef<ModuleOp> autosched::copyAsCandidate(NamedSequenceOp schedule) {
  OwningOpRef<ModuleOp> copies = copyWithIncludes(schedule);
  SymbolTable::setSymbolName(&copies->front(), kCandidateScheduleName);
  return copies;
}

std::string autosched::printSequences(ModuleOp sequences, bool withLocations) {
  std::string text;
  for (auto sequence : sequences.getOps<NamedSequenceOp>())
    text += printSequence(sequence, withLocations);
  return text;
}

void autosched::eraseSchedule(NamedSequenceOp schedule) {
  auto module = schedule->getParentOfType<ModuleOp>();
  SmallVector<SymbolRefAttr> included;
  if (auto uses = SymbolTable::getSymbolUses(schedule))
    for (const SymbolTable::SymbolUse &use : *uses)
      included.push_back(use.getSymbolRef());
  schedule.erase();
  for (SymbolRefAttr name : included)
    if (auto helper = module.lookupSymbol<NamedSequenceOp>(name);
        helper && !helper.getSymName().ends_with("_schedule") &&
        SymbolTable::symbolKnownUseEmpty(helper, module))
      eraseSchedule(helper);
}

/// Moves the sequences in `block` to the module of `task`. The one named for
/// the task, or else the first, becomes its schedule.
static LogicalResult adoptSequences(Block &block, func::FuncOp task,
                                    Location origin) {
  if (llvm::hasSingleElement(block))
    if (auto wrapper = dyn_cast<ModuleOp>(block.front()))
      return adoptSequences(*wrapper.getBody(), task, origin);
  if (block.empty())
    return emitError(origin, "expected a transform.named_sequence");

  OwningOpRef<ModuleOp> holder = createSequenceModule(task.getContext());
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!isa<NamedSequenceOp>(op))
      return emitError(op.getLoc(), "expected a transform.named_sequence");
    op.moveBefore(holder->getBody(), holder->getBody()->end());
  }
  if (failed(verify(*holder)))
    return failure();

  auto module = task->getParentOfType<ModuleOp>();
  std::string name = getScheduleName(task);
  if (Operation *other = module.lookupSymbol(name))
    return emitError(other->getLoc())
           << "@" << name << " is the name of the schedule of task @"
           << task.getSymName() << "; rename this symbol";
  SymbolTable ours(*holder), theirs(module);
  Operation *schedule = ours.lookup(name);
  if (!schedule && failed(ours.rename(schedule = &holder->front(), name)))
    return failure();
  for (Operation &helper : *holder)
    if (theirs.lookup(SymbolTable::getSymbolName(&helper)) &&
        failed(ours.renameToUnique(&helper, {&theirs})))
      return failure();

  allowSequences(module);
  module.getBody()->getOperations().splice(module.getBody()->end(),
                                           holder->getBody()->getOperations());
  return success();
}

LogicalResult autosched::addSchedule(func::FuncOp task, StringRef sequence) {
  Block block;
  if (failed(parseSchedules(sequence, "schedule", block, task.getContext())))
    return failure();
  block.walk([&](Operation *op) {
    op->setLoc(task.getLoc());
    for (Region &region : op->getRegions())
      for (BlockArgument argument : region.getArguments())
        argument.setLoc(task.getLoc());
  });
  return adoptSequences(block, task, task.getLoc());
}

static std::string getFileName(func::FuncOp task) {
  return makeFileName(task.getSymName(), kFileSuffix);
}

static LogicalResult readScheduleFile(func::FuncOp task, StringRef path) {
  Location start = FileLineColLoc::get(task.getContext(), path, 1, 1);
  auto file = readSource(path);
  if (!file)
    return emitError(start, llvm::toString(file.takeError()));
  Block block;
  if (failed(
          parseSchedules((*file)->getBuffer(), path, block, task.getContext())))
    return failure();
  return adoptSequences(block, task, start);
}

llvm::ErrorOr<std::set<std::string>>
autosched::listScheduleFiles(StringRef folder) {
  std::set<std::string> paths;
  std::error_code code;
  for (llvm::sys::fs::directory_iterator entry(folder, code), end;
       !code && entry != end; entry.increment(code))
    if (StringRef(entry->path()).ends_with(kFileSuffix))
      paths.insert(entry->path());
  if (code)
    return code;
  return paths;
}

LogicalResult autosched::readScheduleFiles(ModuleOp module, StringRef folder) {
  llvm::ErrorOr<std::set<std::string>> paths = listScheduleFiles(folder);
  if (!paths)
    return emitError(module.getLoc())
           << "schedules '" << folder
           << "' cannot be read: " << paths.getError().message();
  if (paths->empty())
    emitWarning(module.getLoc())
        << "schedules '" << folder << "' holds no <task>" << kFileSuffix;

  llvm::StringMap<func::FuncOp> tasks;
  for (func::FuncOp task : getTasks(module))
    tasks[getFileName(task)] = task;
  for (const std::string &path : *paths) {
    func::FuncOp task = tasks.lookup(llvm::sys::path::filename(path));
    if (!task)
      emitWarning(module.getLoc())
          << "'" << path << "' matches no task, and is not used";
    else if (NamedSequenceOp kept = findSchedule(task))
      emitWarning(kept.getLoc())
          << "this schedule is kept, and '" << path << "' is not used";
    else if (failed(readScheduleFile(task, path)))
      return failure();
  }
  return success();
}

static constexpr StringLiteral kSealPrefix =
    "// dump= replaces this file only if it still has the checksum ";

/// Adds the last line by which a dumped file is known to be unedited.
static std::string seal(StringRef text) {
  return (text + kSealPrefix + llvm::utohexstr(llvm::xxh3_64bits(text)) + "\n")
      .str();
}

/// Whether writing `text` to `path` loses nothing that a person has typed.
static bool isReplaceable(const std::string &path, StringRef text) {
  if (!llvm::sys::fs::exists(path))
    return true;
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return false;
  StringRef old = (*file)->getBuffer();
  return old == text || old == seal(old.rsplit(kSealPrefix).first);
}

LogicalResult autosched::writeScheduleFile(func::FuncOp task, StringRef folder,
                                           StringRef description) {
  SmallString<128> usualPath(folder);
  llvm::sys::path::append(usualPath, getFileName(task));
  std::string path(usualPath);
  NamedSequenceOp schedule = findSchedule(task);
  if (auto source = dyn_cast<FileLineColLoc>(schedule.getLoc());
      source && runtime::isSameFile(source.getFilename().str(), path))
    return success();

  OwningOpRef<ModuleOp> content = copyWithIncludes(schedule);
  (*content)->setAttr(
      kScheduleVersionAttrName,
      Builder(task.getContext()).getI64IntegerAttr(kScheduleVersion));
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << "// ";
  llvm::printEscapedString(description, stream);
  stream << "\n";
  content->print(stream, getPrintingFlags(/*withLocations=*/false));
  stream << "\n";

  if (!isReplaceable(path, text)) {
    do
      path += ".new";
    while (!isReplaceable(path, text));
    emitWarning(task.getLoc())
        << "'" << usualPath << "' is not as dump= left it, so it is kept; "
        << "this run's schedule is in '" << path << "'";
  }
  if (llvm::Error error =
          writeFile(path, [&](raw_ostream &file) { file << seal(text); }))
    return emitError(task.getLoc(), llvm::toString(std::move(error)));
  return success();
}
