# REQUIRES: gpu
# RUN: %{torch-python} %s
"""Calls on a GPU's tensors keep to the caller's stream, and weights to the GPU."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import autosched

SOURCE = """
func.func @f(%a: tensor<300x64xf32>, %b: tensor<300x64xf32>) -> tensor<300x64xf32> {
  %0 = arith.mulf %a, %b : tensor<300x64xf32>
  return %0 : tensor<300x64xf32>
}"""
model = autosched.compile(SOURCE).model


class Foreign:
    """An array of another library, which speaks only DLPack."""

    def __init__(self, tensor):
        self.shape = tensor.shape
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


class StaysOnGpu(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        assert not getattr(result, "is_cpu", False), f"{op} copied to the host"
        return result


def make_late(value):
    """A tensor that gets its value only after a long wait on the current stream."""
    tensor = torch.zeros(300, 64, device="cuda")
    torch.cuda.synchronize()
    torch.cuda._sleep(200_000_000)
    return tensor.fill_(value)


ones = torch.ones(300, 64, device="cuda")
model(ones, ones)
with torch.cuda.stream(stream := torch.cuda.Stream()):
    x = make_late(3)
    y = model(x, x)
    assert not stream.query(), "the call waited"
    assert y.is_cuda and bool((y == 9).all())

    x = make_late(4)
    y = model(Foreign(x), Foreign(x))
    assert bool((torch.from_dlpack(y) == 16).all())
    del y  # Freeing a DeviceArray waits for the GPU.

    x, y = make_late(5), torch.empty_like(ones)
    model.run([Foreign(x), Foreign(x)], out=[Foreign(y)], stream=stream.cuda_stream)
    assert not stream.query(), "the call waited"
    assert bool((y == 25).all())

# A DeviceArray that a queued call writes can be read from another stream.
y = model.upload(ones.cpu().numpy())
with torch.cuda.stream(stream):
    x = make_late(6)
    model.run([Foreign(x), Foreign(x)], out=[y], stream=stream.cuda_stream)
assert not stream.query(), "the call waited"
assert bool((torch.from_dlpack(y) == 36).all())
del y  # Or it would be freed, and wait, in the capture below.

# Transposed, misaligned, with gradients, and on the host.
x = torch.randn(64, 300, device="cuda", requires_grad=True).T
shifted = torch.randn(300 * 64 + 1, device="cuda")[1:].view(300, 64)
assert torch.equal(model(x, shifted), x * shifted)
assert torch.equal(model(x.cpu(), shifted), x * shifted)

# Weights go from device to device, after the work on the current stream.
LOOK_UP = Path(__file__).parents[2] / "Inputs/look-up.mlir"
compiled = autosched.compile(LOOK_UP)
model, ids = compiled.model, torch.arange(7.0, -1, -1, device="cuda")
with torch.cuda.stream(stream):
    weights = make_late(0)[:8, :8].fill_diagonal_(1)
    with StaysOnGpu():
        model.set_parameters([weights])
assert model.device is not None
weights.fill_(5)  # The model has a copy.
torch.cuda.synchronize()
# Each of the six layers doubles, and the lookup reads the second one's result.
x = ids / 8
assert torch.equal(model(x), 32 * x[ids.long()])

# They are saved too, also for a chip that is not this one.
other = "gfx1100" if model.chip != "gfx1100" else "gfx942"
foreign = autosched.compile(LOOK_UP, device=other).model
foreign.set_parameters([torch.eye(8, device="cuda")])
with tempfile.TemporaryDirectory() as folder:
    for each, on in (model, "auto"), (foreign, "emulator"):
        each.save(path := f"{folder}/model")
        assert torch.equal(autosched.load(path, on)(x.cpu()), model(x).cpu())

# No call waits to learn of an index out of range, which is raised once.
model.set_parameters([torch.zeros(8, 8, device="cuda")])
bad, right = ids + 1, ids[ids.long()]
for _ in range(3):
    with torch.cuda.stream(stream):
        make_late(0)
        model(bad)
        assert not stream.query(), "the call waited"
    with pytest.raises(autosched.RunError, match="index outside"):
        model.synchronize()
    model(bad)
    torch.cuda.synchronize()
    with pytest.raises(autosched.RunError, match=r"earlier call.*index outside"):
        model(ids)
    with pytest.raises(autosched.RunError, match=r"^assertion failed: index outside"):
        model(bad.cpu())
    assert torch.equal(model(ids), right)
    model.synchronize()

# A model makes its graphs at its second call, which disturbs no other thread.
with ThreadPoolExecutor(1) as pool:
    fresh = [compiled.function() for _ in range(8)]
    for each in fresh:
        each.set_parameters([torch.zeros(8, 8, device="cuda")])
    calls = pool.submit(lambda: [each(ids) for each in fresh for _ in range(3)])
    while not calls.done():
        torch.cuda.synchronize()
    assert all(torch.equal(y, right) for y in calls.result())

x = ids.clone()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    y = model(x)
for _ in range(2):
    x.copy_(bad)
    make_late(0)
    graph.replay()
    with pytest.raises(autosched.RunError, match="index outside"):
        model.synchronize()
    x.copy_(ids)
    graph.replay()
    model.synchronize()
    assert torch.equal(y, right)
print("all calls on the GPU are right")
