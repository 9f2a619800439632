"""Draws random functions on i32 tensors, and computes their values with numpy."""

import math
import random
from dataclasses import dataclass

import numpy as np


@dataclass
class Value:
    name: str
    data: np.ndarray

    @property
    def shape(self):
        return self.data.shape

    @property
    def type(self):
        return tensor_type(self.shape)


def tensor_type(shape):
    return "tensor<" + "".join(f"{size}x" for size in shape) + "i32>"


def join(items):
    return ", ".join(str(item) for item in items)


def affine_map(rank, results):
    return f"affine_map<({join(f'd{i}' for i in range(rank))}) -> ({join(results)})>"


def evaluate(value, subscripts, loops):
    """Returns the elements that affine subscripts read in each iteration."""
    dims = {f"d{i}": grid for i, grid in enumerate(np.indices(loops))}
    index = tuple(
        eval(text.replace("mod", "%").replace("floordiv", "//"), dict(dims))
        for text in subscripts
    )
    return np.broadcast_to(value.data[index], loops)


BINARY = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "xori": np.bitwise_xor,
    "maxsi": np.maximum,
}


class Graph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.arguments = []
        self.values = []
        self.used = set()

    def emit(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def define(self, text, data):
        """Emits an op whose text ends with its result type."""
        data = np.asarray(data).astype(np.int32)
        value = Value(self.emit(f"{text} {tensor_type(data.shape)}"), data)
        self.values.append(value)
        return value

    def empty(self, shape):
        return Value(
            self.emit(f"tensor.empty() : {tensor_type(shape)}"), np.empty(shape)
        )

    def draw_shape(self, rank=None):
        rank = self.random.randint(0, 3) if rank is None else rank
        return tuple(self.random.choice([1, 2, 2, 3, 4, 6]) for _ in range(rank))

    def argument(self, shape):
        numbers = [self.random.randint(-99, 99) for _ in range(math.prod(shape))]
        data = np.array(numbers, np.int32).reshape(shape)
        self.arguments.append(Value(f"%a{len(self.arguments)}", data))
        return self.arguments[-1]

    def pick(self, shape=None):
        """Returns a recent value, or any value of `shape`."""
        if shape is None:
            pool = [value for value in self.values if value.data.size <= 150]
            pool = pool[-self.random.choice([1, 1, 1, 2, 5]) :]
        else:
            shape = tuple(shape)
            pool = [value for value in self.values if value.shape == shape]
        if pool and self.random.random() < 0.9:
            value = self.random.choice(pool)
            self.used.add(value.name)
            return value
        if shape is not None and self.random.random() < 0.15:
            return self.define("arith.constant dense<7> :", np.full(shape, 7))
        return self.argument(self.draw_shape() if shape is None else shape)

    def scalar(self):
        """Returns the name and value of a constant or of a scalar of the host."""
        if self.random.random() < 0.7:
            return self.emit("arith.constant 5 : i32"), 5
        source = self.pick()
        index = [self.random.randrange(size) for size in source.shape]
        names = join(self.emit(f"arith.constant {i} : index") for i in index)
        name = self.emit(f"tensor.extract {source.name}[{names}] : {source.type}")
        return name, source.data[tuple(index)]

    def offset(self, number):
        """Spells an offset, at times such that only the run can know it."""
        if self.random.random() < 0.9:
            return number
        holder = self.argument(())
        holder.data[...] = number
        name = self.emit(f"tensor.extract {holder.name}[] : {holder.type}")
        return self.emit(f"arith.index_cast {name} : i32 to index")

    def generic(self, reads, init, write, kinds, body, data):
        maps = [affine_map(len(kinds), m) for m in [*(m for _, m in reads), write]]
        names = join(value.name for value, _ in reads)
        types = join(value.type for value, _ in reads)
        elements = join([*(f"%in{i}: i32" for i in range(len(reads))), "%out: i32"])
        iterators = join(f'"{kind}"' for kind in kinds)
        return self.define(
            f"linalg.generic {{indexing_maps = [{join(maps)}], "
            f"iterator_types = [{iterators}]}} ins({names} : {types}) "
            f"outs({init.name} : {init.type}) {{\n^bb0({elements}):\n{body}\n}} ->",
            data,
        )

    def draw_read(self, loops):
        """Returns an operand and subscripts that may be far from a permutation."""
        dims = [i for i in range(len(loops)) if self.random.random() < 0.8]
        if self.random.random() < 0.3:
            self.random.shuffle(dims)
        shape, subscripts = [], []
        for dim in dims:
            size = loops[dim]
            unusual = [
                (1, "0"),
                (3, "2"),
                (size, f"{size - 1} - d{dim}"),
                (3, f"(d{dim} + 1) mod 3"),
                (8, f"d{dim} mod 8"),
                ((size + 1) // 2, f"d{dim} floordiv 2"),
                (2 * size, f"d{dim} * 2"),
                (size + loops[0] - 1, f"d{dim} + d0"),
            ]
            plain = self.random.random() < 0.75
            extent, text = (size, f"d{dim}") if plain else self.random.choice(unusual)
            shape.append(extent)
            subscripts.append(text)
        return self.pick(shape), subscripts

    def elementwise(self):
        first = self.pick()
        loops = first.shape
        if self.random.random() < 0.15:
            loops += self.draw_shape(1)
        order = list(range(len(loops)))
        if self.random.random() < 0.2:
            self.random.shuffle(order)
        reads = [(first, [f"d{i}" for i in range(first.data.ndim)])]
        if loops and first.shape and self.random.random() < 0.1:
            reads[0][1][0] = f"{loops[0] - 1} - d0"
        reads.append(self.draw_read(loops))
        lhs, rhs = (evaluate(value, m, loops) for value, m in reads)
        op = self.random.choice(list(BINARY))
        body, data = f"%0 = arith.{op} %in0, %in1 : i32\n", BINARY[op](lhs, rhs)

        shape = [loops[i] for i in order]
        extra = self.random.choice(["none", "none", "index", "init", "scalar"])
        init = self.pick(shape) if extra == "init" else self.empty(shape)
        if extra == "index" and loops:
            dim = self.random.randrange(len(loops))
            body += f"%i = linalg.index {dim} : index\n"
            body += "%n = arith.index_cast %i : index to i32\n"
            name, addend = "%n", np.indices(loops)[dim]
        elif extra == "init":
            name, addend = "%out", init.data.transpose(np.argsort(order))
        else:
            name, addend = self.scalar() if extra == "scalar" else ("%in0", lhs)
        body += f"%1 = arith.addi %0, {name} : i32\nlinalg.yield %1 : i32"
        data = np.asarray(data + addend).transpose(order)
        write = [f"d{i}" for i in order]
        self.generic(reads, init, write, ["parallel"] * len(loops), body, data)

    def arithmetic(self):
        lhs = self.pick()
        rhs = self.pick(lhs.shape)
        op = self.random.choice(list(BINARY))
        data = BINARY[op](lhs.data, rhs.data)
        self.define(f"arith.{op} {lhs.name}, {rhs.name} :", data)

    def transpose(self):
        source = self.pick()
        if not source.shape:
            return
        order = self.random.sample(range(source.data.ndim), source.data.ndim)
        data = source.data.transpose(order)
        init = self.empty(data.shape)
        name = self.emit(
            f"linalg.transpose ins({source.name} : {source.type}) "
            f"outs({init.name} : {init.type}) permutation = {order}"
        )
        self.values.append(Value(name, data))

    def broadcast(self):
        source = self.pick()
        dim = self.random.randint(0, source.data.ndim)
        data = np.expand_dims(source.data, dim).repeat(self.random.randint(1, 3), dim)
        init = self.empty(data.shape)
        name = self.emit(
            f"linalg.broadcast ins({source.name} : {source.type}) "
            f"outs({init.name} : {init.type}) dimensions = [{dim}]"
        )
        self.values.append(Value(name, data))

    def reshape(self):
        source = self.pick()
        shape = list(source.shape)
        if not shape:
            return
        dim = self.random.randrange(len(shape))
        groups = [[i] for i in range(dim)] + [[dim, dim + 1]]
        if dim + 1 < len(shape) and self.random.random() < 0.6:
            groups += [[i] for i in range(dim + 2, len(shape))]
            shape[dim : dim + 2] = [shape[dim] * shape[dim + 1]]
            text = f"collapse_shape {source.name} {groups}"
        else:
            groups += [[i + 1] for i in range(dim + 1, len(shape))]
            size = shape[dim]
            part = self.random.choice([n for n in range(1, size + 1) if size % n == 0])
            shape[dim : dim + 1] = [part, size // part]
            text = f"expand_shape {source.name} {groups} output_shape {shape}"
        self.define(f"tensor.{text} : {source.type} into", source.data.reshape(shape))

    def reduce(self):
        source = self.pick()
        rank = source.data.ndim
        if rank == 0:
            return
        axis, keep = self.random.randrange(rank), self.random.random() < 0.3
        total = source.data.sum(axis, keepdims=keep)
        init = self.pick(total.shape)
        dims = [f"d{i}" for i in range(rank)]
        self.generic(
            [(source, dims)],
            init,
            dims[:axis] + ["0"] * keep + dims[axis + 1 :],
            ["reduction" if i == axis else "parallel" for i in range(rank)],
            "%0 = arith.addi %out, %in0 : i32\nlinalg.yield %0 : i32",
            init.data + total,
        )

    def matmul(self):
        lhs = self.pick()
        if lhs.data.ndim != 2:
            lhs = self.pick(self.draw_shape(2))
        rhs = self.pick((lhs.shape[1], *self.draw_shape(1)))
        init = self.pick((lhs.shape[0], rhs.shape[1]))
        self.define(
            f"linalg.matmul ins({lhs.name}, {rhs.name} : {lhs.type}, {rhs.type}) "
            f"outs({init.name} : {init.type}) ->",
            init.data + lhs.data @ rhs.data,
        )

    def fill(self):
        name, number = self.scalar()
        init = self.pick()
        self.define(
            f"linalg.fill ins({name} : i32) outs({init.name} : {init.type}) ->",
            np.full(init.shape, number),
        )

    def pad(self):
        source = self.pick()
        if not source.shape:
            return
        amounts = [self.random.choices([0, 0, 1, 2], k=2) for _ in source.shape]
        name, number = self.scalar()
        body = f"tensor.yield {name} : i32"
        inside = np.pad(np.ones(source.shape, bool), amounts)
        if self.random.random() < 0.2:
            body = "%n = arith.index_cast %i0 : index to i32\ntensor.yield %n : i32"
            number = np.indices(inside.shape)[0]
        low, high = (join(side) for side in zip(*amounts, strict=True))
        indices = join(f"%i{i}: index" for i in range(len(amounts)))
        self.define(
            f"tensor.pad {source.name} low[{low}] high[{high}] "
            f"{{\n^bb0({indices}):\n{body}\n}} : {source.type} to",
            np.where(inside, np.pad(source.data, amounts), number),
        )

    def draw_slice(self, shape):
        """Returns a slice as text and for numpy, and a shape that may lack ones."""
        offsets = [self.random.randrange(size) // 2 for size in shape]
        strides = [self.random.choice([1, 1, 1, 2]) for _ in shape]
        sizes, index = [], []
        for size, offset, stride in zip(shape, offsets, strides, strict=True):
            most = (size - offset + stride - 1) // stride
            sizes.append(self.random.choice([most, self.random.randint(1, most)]))
            index.append(slice(offset, offset + sizes[-1] * stride, stride))
        text = f"[{join(map(self.offset, offsets))}] {sizes} {strides}"
        kept = [size for size in sizes if size > 1 or self.random.random() < 0.6]
        return text, tuple(index), kept

    def extract_slice(self):
        source = self.pick()
        text, index, shape = self.draw_slice(source.shape)
        self.define(
            f"tensor.extract_slice {source.name}{text} : {source.type} to",
            source.data[index].reshape(shape),
        )

    def insert_slice(self):
        base = self.pick()
        for _ in range(self.random.choice([1, 1, 2, 10])):
            self.used.add(base.name)
            text, index, shape = self.draw_slice(base.shape)
            piece = self.pick(shape)
            data = np.array(base.data)
            data[index] = piece.data.reshape(data[index].shape)
            base = self.define(
                f"tensor.insert_slice {piece.name} into {base.name}{text} "
                f": {piece.type} into",
                data,
            )

    def concat(self):
        parts = [self.pick()]
        if not parts[0].shape:
            return
        shape = list(parts[0].shape)
        dim = self.random.randrange(len(shape))
        for _ in range(self.random.choice([1, 1, 2, 9])):
            shape[dim] = self.random.choice([1, 2, shape[dim]])
            parts.append(self.pick(shape))
        self.define(
            f"tensor.concat dim({dim}) {join(part.name for part in parts)} "
            f": ({join(part.type for part in parts)}) ->",
            np.concatenate([part.data for part in parts], dim),
        )

    def pack_and_unpack(self):
        source = self.pick()
        rank = source.data.ndim
        if rank == 0:
            return
        dim, tile = self.random.randrange(rank), self.random.choice([1, 2, 3])
        order = self.random.sample(range(rank), rank)
        amounts = [(0, -n % tile * (i == dim)) for i, n in enumerate(source.shape)]
        name, number = self.scalar()
        data = np.pad(source.data, amounts, constant_values=number)
        data = data.reshape((*data.shape[:dim], -1, tile, *data.shape[dim + 1 :]))
        data = np.moveaxis(data, dim + 1, -1).transpose([*order, rank])
        layout = (
            f"outer_dims_perm = {order} inner_dims_pos = [{dim}] inner_tiles = [{tile}]"
        )
        packed = self.define(
            f"linalg.pack {source.name} padding_value({name} : i32) {layout} "
            f"into {self.empty(data.shape).name} : {source.type} ->",
            data,
        )
        if self.random.random() < 0.6:
            doubled = self.define(
                f"arith.addi {packed.name}, {packed.name} :", data * 2
            )
            self.used |= {packed.name, doubled.name}
            self.define(
                f"linalg.unpack {doubled.name} {layout} "
                f"into {self.empty(source.shape).name} : {packed.type} ->",
                source.data * 2,
            )

    def gather(self):
        table, keys = self.pick(self.draw_shape(1)), self.pick()
        dims = [f"d{i}" for i in range(keys.data.ndim)]
        body = (
            f"%size = arith.constant {table.data.size} : i32\n"
            "%0 = arith.remui %in0, %size : i32\n"
            "%1 = arith.index_cast %0 : i32 to index\n"
            f"%2 = tensor.extract {table.name}[%1] : {table.type}\n"
            "linalg.yield %2 : i32"
        )
        data = table.data[keys.data.astype(np.uint32) % table.data.size]
        kinds = ["parallel"] * len(dims)
        self.generic([(keys, dims)], self.empty(keys.shape), dims, kinds, body, data)

    def draw(self, steps):
        """Adds ops, and returns the values that the function should return."""
        weights = {
            self.elementwise: 10,
            self.reshape: 7,
            self.arithmetic: 4,
            self.transpose: 4,
            self.reduce: 3,
            self.matmul: 3,
            self.broadcast: 2,
            self.pad: 2,
            self.extract_slice: 2,
            self.insert_slice: 1,
            self.concat: 1,
            self.pack_and_unpack: 1,
            self.gather: 1,
            self.fill: 0.5,
        }
        self.arithmetic()
        for step in self.random.choices(list(weights), weights.values(), k=steps):
            step()
        self.used.discard(self.values[-1].name)
        return [
            value
            for value in self.values
            if value.name not in self.used or self.random.random() < 0.05
        ]
