//===- Scatters.cpp - Kernels that store into another tensor --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scatters.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static KernelOp getKernel(ScatterOp scatter) {
  return scatter ? scatter.getValues().getDefiningOp<KernelOp>() : nullptr;
}

/// The last of the scatters from `scatter` on that one kernel stores.
static ScatterOp getLast(ScatterOp scatter) {
  while (getKernel(scatter.getNext()) == getKernel(scatter))
    scatter = scatter.getNext();
  return scatter;
}

bool autosched::isStoredByKernel(ScatterOp scatter) {
  KernelOp kernel = getKernel(scatter);
  if (!kernel || !ScatterOp::getStore(scatter.getValues()))
    return false;
  unsigned number = cast<OpResult>(scatter.getValues()).getResultNumber();
  if (!llvm::all_of(kernel.getBuffers()[number].getUsers(),
                    llvm::IsaPred<WriteOp>))
    return false;
  auto previous = scatter.getDest().getDefiningOp<ScatterOp>();
  if (getKernel(previous) == kernel)
    return previous.getNext() != nullptr;
  Operation *producer =
      previous ? getKernel(previous) : scatter.getDest().getDefiningOp();
  return !producer || isa<tensor::EmptyOp>(producer) ||
         producer->isBeforeInBlock(kernel);
}

SmallVector<Output> autosched::getOutputs(KernelOp kernel) {
  SmallVector<Output> outputs, untied;
  for (Value result : kernel.getResults()) {
    ScatterOp scatter = ScatterOp::getStore(result);
    Value dest = scatter ? scatter.getDest() : Value();
    if (!scatter)
      untied.push_back({result, nullptr});
    else if (dest.getDefiningOp<tensor::EmptyOp>())
      untied.push_back({getLast(scatter).getResult(), nullptr});
    else if (getKernel(dest.getDefiningOp<ScatterOp>()) != kernel)
      outputs.push_back({getLast(scatter).getResult(), dest});
  }
  outputs.append(untied);
  return outputs;
}

ScatterEmitter::ScatterEmitter(Emission &emission, ScatterOp scatter)
    : emission(emission), scatter(scatter),
      tensor(getLast(scatter).getResult()),
      shape(emission.values.getSizes().getShape(tensor)),
      toDest(emission.algebra, scatter.getMap(),
             Indices(scatter.getIndices().size()),
             emission.values.getSizes().getShape(scatter.getValues()), shape) {
  const Sizes &sizes = emission.values.getSizes();
  for (auto [indices, map] :
       llvm::zip(scatter.getIndices(), scatter.getIndexMapsArray()))
    toIndices.emplace_back(emission.algebra, map, Indices(),
                           sizes.getShape(scatter.getValues()),
                           sizes.getShape(indices));
}

Element ScatterEmitter::place(const Element &element, const Indices &inside) {
  Element place = toDest.applyGuarded(element.indices);
  place.guard.append(element.guard);
  for (auto [number, indices, mapping] :
       llvm::enumerate(scatter.getIndices(), toIndices)) {
    unsigned dim = scatter.getIndexedDim(number);
    Index index = emission.createReader().readIndex(
        indices, mapping.applyWrapped(inside), shape[dim], /*margin=*/1);
    Guard isInRange = {index, shape[dim] - 1 - index};
    if (scatter.getChecked() && checked.insert(index).second)
      cf::AssertOp::create(emission.builder,
                           emission.indices.emitGuard(isInRange),
                           scatter.getMessage(number));
    place.indices[dim] = index;
    place.guard.append(isInRange);
  }
  return place;
}
