"""Linear layers with packed weights, as the common formats lay them out."""

import torch
import torch.nn.functional as F
from torch import nn

E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6]


def draw_words(*shape, dtype=torch.int32):
    size = shape[-1] * dtype.itemsize
    return torch.randint(256, (*shape[:-1], size), dtype=torch.uint8).view(dtype)


def draw_scales(*shape, dtype):
    return (torch.rand(shape) / 64 + 1 / 64).to(dtype)


class Packed(nn.Module):
    """`unpack` gives the weights as `F.linear` takes them."""

    def forward(self, x):
        return F.linear(x, self.unpack())


class Nibbles(Packed):
    """Two neighbours to a byte, less 8, times the scale of their group."""

    def __init__(self, n, k, dtype, group=128):
        super().__init__()
        self.codes = nn.Buffer(draw_words(n, k // 2, dtype=torch.int8))
        self.scales = nn.Buffer(draw_scales(n, k // group, 1, dtype=dtype))

    def unpack(self):
        codes = torch.stack([self.codes & 15, (self.codes >> 4) & 15], -1)
        grouped = codes.view(*self.scales.shape[:2], -1).to(self.scales.dtype)
        return ((grouped - 8) * self.scales).flatten(1)


class Halves(Nibbles):
    """A byte has signed codes from the two halves of a row."""

    def unpack(self):
        codes = torch.cat([self.codes << 4 >> 4, self.codes >> 4], 1)
        return (codes.view(*self.scales.shape[:2], -1) * self.scales).flatten(1)


class Gptq(Packed):
    """Words run along k. Zero points are stored less one, and `g_idx` has groups."""

    def __init__(self, n, k, dtype, group=128, bits=4):
        super().__init__()
        self.bits, count = bits, 32 // bits
        self.qweight = nn.Buffer(draw_words(k // count, n))
        self.qzeros = nn.Buffer(draw_words(k // group, n // count))
        self.scales = nn.Buffer(draw_scales(k // group, n, dtype=dtype) / bits * 4)
        self.g_idx = nn.Buffer(torch.arange(k, dtype=torch.int32) // group)
        self.shifts = torch.arange(0, 32, bits, dtype=torch.int32).view(1, count)

    def unpack(self):
        narrow, mask = torch.int8 if self.bits == 4 else torch.int16, 2**self.bits - 1
        zeros = (self.qzeros[:, :, None] >> self.shifts[None]).to(narrow) & mask
        zeros = (zeros + 1).reshape(self.scales.shape)
        codes = (self.qweight[:, None] >> self.shifts[..., None]).to(narrow) & mask
        groups = self.g_idx.long()
        return (self.scales[groups] * (codes.flatten(0, 1) - zeros[groups])).T


class Gptq8(Gptq):
    def __init__(self, n, k, dtype):
        super().__init__(n, k, dtype, bits=8)


class ReorderedGptq(Gptq):
    """With `desc_act`, a group's rows lie anywhere."""

    def __init__(self, n, k, dtype):
        super().__init__(n, k, dtype)
        self.g_idx = self.g_idx[torch.randperm(k)]


class Awq(Packed):
    """Words run along n, with the even columns first."""

    def __init__(self, n, k, dtype, group=128):
        super().__init__()
        self.group = group
        self.qweight = nn.Buffer(draw_words(k, n // 8))
        self.qzeros = nn.Buffer(draw_words(k // group, n // 8))
        self.scales = nn.Buffer(draw_scales(k // group, n, dtype=dtype))

    def split(self, words):
        shifts = torch.arange(0, 32, 4, device=words.device)
        codes = (words[:, :, None] >> shifts).to(torch.int8).flatten(1)
        order = torch.arange(codes.shape[1], dtype=torch.int32, device=words.device)
        order = order.view(-1, 8)[:, [0, 4, 1, 5, 2, 6, 3, 7]].view(-1)
        return codes[:, order] & 15

    def unpack(self):
        zeros = self.split(self.qzeros).repeat_interleave(self.group, 0)
        scales = self.scales.repeat_interleave(self.group, 0)
        return ((self.split(self.qweight) - zeros) * scales).T


class Mxfp4(Packed):
    """Each 32 floats of 4 bits share a power of two."""

    def __init__(self, n, k, dtype):
        super().__init__()
        self.dtype = dtype
        self.blocks = nn.Buffer(draw_words(n, k // 32, 16, dtype=torch.uint8))
        self.scales = nn.Buffer(torch.randint(120, 125, (n, k // 32, 1)).byte())

    def unpack(self):
        options = {"dtype": self.dtype, "device": self.blocks.device}
        table = torch.tensor(E2M1 + [-value for value in E2M1], **options)
        values = torch.empty(*self.blocks.shape[:2], 32, **options)
        values[..., 0::2] = table[(self.blocks & 15).long()]
        values[..., 1::2] = table[(self.blocks >> 4).long()]
        return torch.ldexp(values, self.scales.int() - 127).flatten(1)


class Int8(Packed):
    def __init__(self, n, k, dtype):
        super().__init__()
        self.codes = nn.Buffer(draw_words(n, k, dtype=torch.int8))
        self.scales = nn.Buffer(draw_scales(n, 1, dtype=dtype) / 16)

    def unpack(self):
        return self.codes.to(self.scales.dtype) * self.scales


class Fp8(Int8):
    def __init__(self, n, k, dtype, codes=torch.float8_e4m3fn):
        super().__init__(n, k, dtype)
        # All but the NaNs and infinities, which would hide the others.
        finite = self.codes.view(codes).float().isfinite()
        self.codes = (self.codes * finite).view(codes)


class Bf8(Fp8):
    def __init__(self, n, k, dtype):
        super().__init__(n, k, dtype, torch.float8_e5m2)


class Int8Op(Int8):
    def forward(self, x):
        return torch._weight_int8pack_mm(x, self.codes, self.scales[:, 0])


class Int4Op(Packed):
    """PyTorch's own product, in the layout of the `device`."""

    def __init__(self, n, k, dtype, group=128, device="cpu"):
        super().__init__()
        self.group, self.codes = group, torch.randint(16, (n, k), dtype=torch.int32)
        self.scales = nn.Buffer(draw_scales(k // group, n, 2, dtype=dtype).to(device))
        if device == "cpu":
            self.multiply = torch.ops.aten._weight_int4pack_mm_for_cpu
            packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu(self.codes, 1)
        else:
            self.multiply = torch.ops.aten._weight_int4pack_mm
            pairs = (self.codes[:, ::2] << 4 | self.codes[:, 1::2]).byte()
            packed = torch.ops.aten._convert_weight_to_int4pack(pairs.to(device), 8)
        self.packed = nn.Buffer(packed)

    def unpack(self):
        scales = self.scales.cpu().float().repeat_interleave(self.group, 0)
        weights = (self.codes - 8) * scales[..., 0].T + scales[..., 1].T
        return weights.to(self.scales)

    def forward(self, x):
        return self.multiply(x, self.packed, self.group, self.scales)
