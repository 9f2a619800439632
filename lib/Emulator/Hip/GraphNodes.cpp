//===- GraphNodes.cpp - HIP's graphs, built node by node ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

using namespace autosched::emulator;

AUTOSCHED_HIP_EXPORT int hipModuleLaunchKernel(void *, unsigned, unsigned,
                                               unsigned, unsigned, unsigned,
                                               unsigned, unsigned, void *,
                                               void **, void **);

namespace {
/// `hipKernelNodeParams`.
struct KernelNode {
  unsigned block[3];
  void **extra;
  void *function;
  unsigned grid[3];
  void **arguments;
  unsigned dynamicLdsBytes;
};
} // namespace

AUTOSCHED_HIP_EXPORT int hipGraphCreate(void **handle, unsigned) {
  return withDevice([&](Device &device) {
    return giveResult(handle, device.graphs.add(std::make_shared<Graph>()));
  });
}

/// A node's handle is its number, from 1. Nodes run in that order, so each must
/// depend on the one before it: anything less could race on a card.
AUTOSCHED_HIP_EXPORT int hipGraphAddKernelNode(uintptr_t *number, void *handle,
                                               const uintptr_t *dependencies,
                                               size_t numDependencies,
                                               const KernelNode *node) {
  std::shared_ptr<Graph> graph;
  auto recorder = std::make_shared<Stream>(Stream{Graph()});
  void *stream = nullptr;
  int code = withDevice([&](Device &device) -> Status {
    graph = device.graphs.find(handle);
    if (!graph)
      return badHandle("graph");
    if (!node || (numDependencies && !dependencies))
      return fail(Code::InvalidValue, "the node or its dependencies are null");
    if (!graph->empty() &&
        !llvm::is_contained(llvm::ArrayRef(dependencies, numDependencies),
                            graph->size()))
      return fail(Code::InvalidValue, "a node does not follow the one before");
    stream = device.streams.add(recorder);
    return {};
  });
  if (code)
    return code;
  const auto &[block, extra, function, grid, arguments, ldsBytes] = *node;
  code = hipModuleLaunchKernel(function, grid[0], grid[1], grid[2], block[0],
                               block[1], block[2], ldsBytes, stream, arguments,
                               extra);
  int added = withDevice([&](Device &device) {
    device.streams.erase(stream);
    llvm::append_range(*graph, *recorder->capture);
    return giveResult(number, graph->size());
  });
  return code ? code : added;
}
