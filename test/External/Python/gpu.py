# REQUIRES: gpu
# RUN: %{torch-python} %s
"""Calls on a GPU's tensors keep to the caller's stream."""

import torch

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

# Transposed, misaligned, with gradients, and on the host.
x = torch.randn(64, 300, device="cuda", requires_grad=True).T
shifted = torch.randn(300 * 64 + 1, device="cuda")[1:].view(300, 64)
assert torch.equal(model(x, shifted), x * shifted)
assert torch.equal(model(x.cpu(), shifted), x * shifted)
print("all calls on the GPU are right")
