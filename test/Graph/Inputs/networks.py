"""Draws small convolutional networks as front ends write them, in either layout."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

Shape = tuple[int, ...]
T = TypeVar("T")


def join(items: Iterable[object]) -> str:
    return ", ".join(str(item) for item in items)


def tensor_type(shape: Shape) -> str:
    return "tensor<" + "".join(f"{size}x" for size in shape) + "f32>"


@dataclass
class Tensor:
    name: str
    shape: Shape

    @property
    def type(self) -> str:
        return tensor_type(self.shape)


class Network:
    """Each layer takes an image and returns one. `axes` names its dimensions."""

    def __init__(self, seed: int, axes: str) -> None:
        self.random = random.Random(seed)
        self.axes = axes
        self.channel = axes.index("c")
        self.lines: list[str] = []
        self.arguments: list[str] = []

    def emit(self, text: str, shape: Shape = ()) -> Tensor:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return Tensor(name, shape)

    def define(self, text: str, shape: Shape) -> Tensor:
        return self.emit(f"{text} {tensor_type(shape)}", shape)

    def argument(self, shape: Shape, mark: str = " {autosched.parameter}") -> Tensor:
        name = f"%a{len(self.arguments)}"
        self.arguments.append(f"{name}: {tensor_type(shape)}{mark}")
        return Tensor(name, shape)

    def arrange(self, **values: T) -> tuple[T, ...]:
        return tuple(values[axis] for axis in self.axes)

    def sizes(self, x: Tensor) -> Shape:
        return tuple(x.shape[self.axes.index(axis)] for axis in "nchw")

    def splat(self, number: float, shape: Shape) -> Tensor:
        return self.define(f"arith.constant dense<{number}> :", shape)

    def named(self, op: str, inputs: list[Tensor], init: Tensor, tail: str) -> Tensor:
        ins = f"{join(x.name for x in inputs)} : {join(x.type for x in inputs)}"
        outs = f"{init.name} : {init.type}"
        return self.emit(f"linalg.{op} ins({ins}) outs({outs}) {tail}", init.shape)

    def windowed(
        self, op: str, inputs: list[Tensor], init: Tensor, stride: int
    ) -> Tensor:
        op += f" {{strides = dense<{stride}> : tensor<2xi64>}}"
        return self.named(op, inputs, init, f"-> {init.type}")

    def binary(self, op: str, x: Tensor, y: Tensor) -> Tensor:
        return self.define(f"arith.{op} {x.name}, {y.name} :", x.shape)

    def broadcast(self, x: Tensor, shape: Shape, kept: list[int]) -> Tensor:
        added = [dim for dim in range(len(shape)) if dim not in kept]
        init = self.define("tensor.empty() :", shape)
        return self.named("broadcast", [x], init, f"dimensions = {added}")

    def per_channel(self, shape: Shape, op: str = "") -> Tensor:
        vector = self.argument((shape[self.channel],))
        if op:
            vector = self.define(f"{op} {vector.name} :", vector.shape)
        return self.broadcast(vector, shape, [self.channel])

    def transpose(self, x: Tensor, order: list[int]) -> Tensor:
        init = self.define("tensor.empty() :", tuple(x.shape[dim] for dim in order))
        return self.named("transpose", [x], init, f"permutation = {order}")

    def pad(self, x: Tensor, low: int, high: int, number: float) -> Tensor:
        n, c, h, w = self.sizes(x)
        shape = self.arrange(n=n, c=c, h=h + low + high, w=w + low + high)
        lows, highs = (list(self.arrange(n=0, c=0, h=p, w=p)) for p in (low, high))
        if self.random.random() < 0.3:
            base = self.splat(number, shape)
            place = f"{base.name}{lows} {list(x.shape)} [1, 1, 1, 1]"
            text = f"tensor.insert_slice {x.name} into {place} : {x.type} into"
            return self.define(text, shape)
        value = self.emit(f"arith.constant {number} : f32").name
        indices = join(f"%i{dim}: index" for dim in range(4))
        body = f"{{\n^bb0({indices}):\ntensor.yield {value} : f32\n}}"
        text = f"tensor.pad {x.name} low{lows} high{highs} {body} : {x.type} to"
        return self.define(text, shape)

    def slide(
        self, x: Tensor, channels: int, number: float
    ) -> tuple[Tensor, int, int, Shape]:
        """Returns `x` padded, the size and stride of a window, and a result shape."""
        size, stride = self.random.choice([(1, 1), (3, 1), (3, 1), (3, 2), (2, 1)])
        n, _, h, w = self.sizes(x)
        h, w = ((extent - 1) // stride + 1 for extent in (h, w))
        padded = self.pad(x, (size - 1) // 2, size // 2, number)
        return padded, size, stride, self.arrange(n=n, c=channels, h=h, w=w)

    def convolution(self, x: Tensor) -> Tensor:
        c, f = self.sizes(x)[1], self.random.choice([1, 4, 6])
        padded, k, stride, shape = self.slide(x, f, 0.0)
        order = self.random.choice(["hwcf", "fhwc"]) if self.channel == 3 else "fchw"
        weights = self.argument(tuple({"f": f, "c": c}.get(axis, k) for axis in order))
        has_bias = self.random.random() < 0.5
        init = self.per_channel(shape) if has_bias else self.splat(0.0, shape)
        op = f"conv_2d_{self.axes}_{order}"
        y = self.windowed(op, [padded, weights], init, stride)
        return self.batch_norm(y) if self.random.random() < 0.6 else y

    def depthwise(self, x: Tensor) -> Tensor:
        c = self.sizes(x)[1]
        padded, k, stride, shape = self.slide(x, c, 0.0)
        weights = self.argument(self.arrange(n=0, c=c, h=k, w=k)[1:])
        op = f"depthwise_conv_2d_{self.axes}_{self.axes[1:]}"
        init = self.splat(0.0, shape)
        return self.batch_norm(self.windowed(op, [padded, weights], init, stride))

    def grouped(self, x: Tensor) -> Tensor:
        c, dim = self.sizes(x)[1], self.channel
        if c % 2:
            return x
        padded, k, stride, shape = self.slide(x, 6, 0.0)

        def split(whole: Shape) -> Shape:
            return (*whole[:dim], 2, whole[dim] // 2, *whole[dim + 1 :])

        groups = [[i, i + 1] if i == dim else [i + (i > dim)] for i in range(4)]
        image = self.define(
            f"tensor.expand_shape {padded.name} {groups} "
            f"output_shape {list(split(padded.shape))} : {padded.type} into",
            split(padded.shape),
        )
        weights = self.argument((2, *self.arrange(n=3, c=c // 2, h=k, w=k)))
        op = "conv_2d_ngchw_gfchw" if dim == 1 else "conv_2d_nhwgc_gfhwc"
        y = self.windowed(op, [image, weights], self.splat(0.0, split(shape)), stride)
        text = f"tensor.collapse_shape {y.name} {groups} : {y.type} into"
        return self.batch_norm(self.define(text, shape))

    def pooling(self, x: Tensor) -> Tensor:
        padded, k, stride, shape = self.slide(x, self.sizes(x)[1], -1.5)
        inputs = [padded, self.define("tensor.empty() :", (k, k))]
        op = f"pooling_{self.axes}_max"
        return self.windowed(op, inputs, self.splat(-9.0, shape), stride)

    def batch_norm(self, x: Tensor) -> Tensor:
        x = self.binary("subf", x, self.per_channel(x.shape))
        op, root = self.random.choice([("mulf", "math.rsqrt"), ("divf", "math.sqrt")])
        x = self.binary(op, x, self.per_channel(x.shape, root))
        x = self.binary("mulf", self.per_channel(x.shape), x)
        return self.binary("addf", x, self.per_channel(x.shape))

    def activation(self, x: Tensor) -> Tensor:
        return self.binary("maximumf", x, self.splat(-0.25, x.shape))

    def branch(self, x: Tensor) -> Tensor:
        """Joins a convolution of `x` with `x`, by addition or by concatenation."""
        y = self.convolution(x)
        if y.shape == x.shape:
            return self.binary("addf", x, y)
        n, c, h, w = self.sizes(x)
        if self.sizes(y)[2:] != (h, w):
            return y
        return self.define(
            f"tensor.concat dim({self.channel}) {x.name}, {y.name} "
            f": ({x.type}, {y.type}) ->",
            self.arrange(n=n, c=c + self.sizes(y)[1], h=h, w=w),
        )

    def crop(self, x: Tensor) -> Tensor:
        n, c, h, w = self.sizes(x)
        shape = self.arrange(n=n, c=c - c // 3, h=h - h // 4, w=w)
        offsets = list(self.arrange(n=0, c=c // 3, h=h // 4, w=0))
        place = f"{x.name}{offsets} {list(shape)} [1, 1, 1, 1]"
        return self.define(f"tensor.extract_slice {place} : {x.type} to", shape)

    def upsample(self, x: Tensor) -> Tensor:
        n, c, h, w = self.sizes(x)
        two = self.emit("arith.constant 2 : index").name
        element = join(self.arrange(n="%n", c="%c", h="%half", w="%w"))
        return self.define(
            f"tensor.generate {{\n^bb0({join(f'%{a}: index' for a in self.axes)}):\n"
            f"%half = arith.divui %h, {two} : index\n"
            f"%x = tensor.extract {x.name}[{element}] : {x.type}\n"
            "tensor.yield %x : f32\n} :",
            self.arrange(n=n, c=c, h=2 * h, w=w),
        )

    def excite(self, x: Tensor) -> Tensor:
        """Scales each channel by a function of its sum."""
        kept = [0, self.channel]
        dims = [dim for dim in range(4) if dim not in kept]
        init = self.splat(0.0, self.sizes(x)[:2])
        total = self.named("reduce {arith.addf}", [x], init, f"dimensions = {dims}")
        gate = self.define(f"math.tanh {total.name} :", total.shape)
        return self.binary("mulf", x, self.broadcast(gate, x.shape, kept))

    def in_other_layout(self, x: Tensor) -> Tensor:
        """Wraps a convolution in transpositions, as TOSA does."""
        own, other = self.axes, "nchw" if self.channel == 3 else "nhwc"
        x = self.transpose(x, [own.index(axis) for axis in other])
        self.axes, self.channel = other, other.index("c")
        x = self.convolution(x)
        self.axes, self.channel = own, own.index("c")
        return self.transpose(x, [other.index(axis) for axis in own])

    def classifier(self, x: Tensor) -> Tensor:
        n, c, h, w = self.sizes(x)
        text = f"tensor.collapse_shape {x.name} [[0], [1, 2, 3]] : {x.type} into"
        rows = self.define(text, (n, c * h * w))
        weights = self.transpose(self.argument((5, c * h * w)), [1, 0])
        init = self.splat(0.0, (n, 5))
        return self.named("matmul", [rows, weights], init, f"-> {init.type}")

    def draw(self, name: str, depth: int) -> str:
        layers = [self.convolution, self.branch, self.depthwise, self.grouped]
        layers += [self.branch, self.pooling, self.activation, self.crop]
        layers += [self.upsample, self.excite, self.in_other_layout]
        shape = self.arrange(n=self.random.choice([1, 2]), c=4, h=6, w=5)
        x = self.convolution(self.argument(shape, mark=""))
        for layer in self.random.choices(layers, k=depth):
            x = layer(x)
        if self.random.random() < 0.4:
            x = self.classifier(x)
        head = f"func.func @{name}({join(self.arguments)}) -> {x.type} {{"
        return "\n".join([head, *self.lines, f"return {x.name} : {x.type}", "}\n"])
