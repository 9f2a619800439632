# RUN: %pytest %s
"""Buffers and inputs that a model changes, and steps of decoding."""

import copy

import pytest
import torch
import torch.nn.functional as F
import transformers
from packed_layers import Awq, Nibbles
from small import OPTIONS, Function, assert_close, count
from torch import nn

import autosched


def draw(*shape):
    return torch.randn(*shape, generator=torch.manual_seed(sum(shape)))


def list_launches(compiled):
    """The kernels and copies of one call."""
    body = compiled.mlir.split("func.func @forward_run")[1].split("func.func")[0]
    return [x for x in body.splitlines() if "launch_func" in x or "gpu.memcpy" in x]


def copy_at(cache, x, position):
    cache[1].index_copy_(0, position, x[:1])


def put_at(cache, x, position):
    cache[:, position] = x[:1].exp()


def assign(cache, x, position):
    cache[2, 5:9:2] = x
    cache[0, -1, :] += x[1]


@pytest.mark.parametrize(
    ("function", "stored"), [(copy_at, 16), (put_at, 4 * 16), (assign, 4 * 16)]
)
def test_inputs_change_in_place(function, stored):
    inputs = draw(3, 50, 16), draw(2, 16), torch.tensor([7])
    compiled = autosched.compile(Function(function), inputs, **OPTIONS)
    assert "memcpy" not in "".join(list_launches(compiled))
    assert count("store_bytes", compiled, *inputs) <= 4 * stored
    ours, strided = inputs[0].clone(), inputs[0].mT.contiguous().mT
    for position, cache in (3, ours), (49, ours), (0, strided):
        version, theirs = cache._version, cache.clone()
        compiled(cache, inputs[1], torch.tensor([position]))
        function(theirs, inputs[1], torch.tensor([position]))
        assert_close(cache, theirs)
        assert cache._version > version


@pytest.mark.parametrize("function", [copy_at, assign])
def test_backend_stores_only_what_is_new(function):
    inputs = draw(3, 50, 16), draw(2, 16), torch.tensor([7])
    expected = inputs[0].clone()
    function(expected, *inputs[1:])
    compiled = torch.compile(function, backend="autosched", options=OPTIONS)
    compiled(*inputs)
    assert_close(inputs[0], expected)
    assert count("store_bytes", compiled, *inputs) <= 4 * 4 * 16


def test_changed_input_is_returned_and_may_be_given_twice():
    def function(x, y):
        z = x + y.flip(0)
        return x.mul_(2), z

    x = draw(64)
    compiled = autosched.compile(Function(function), (x, -x), **OPTIONS)
    ours, theirs = x.clone(), x.clone()
    result, expected = compiled(ours, ours), function(theirs, theirs)
    assert result[0] is ours
    assert_close(result, expected)
    frozen = x.numpy()
    frozen.flags.writeable = False
    with pytest.raises(autosched.ArgumentError, match="writable"):
        compiled(frozen, frozen)


class Recent(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = nn.Buffer(torch.zeros(4, 8))
        self.count = nn.Buffer(torch.zeros(1, dtype=torch.int64))
        self.last = nn.Buffer(torch.zeros(8))

    def forward(self, x):
        self.rows.index_copy_(0, self.count % 4, x[None])
        self.count += 1
        self.last.copy_(x)
        return self.rows.sum(0)


def test_buffers_are_state(tmp_path):
    module = Recent()
    compiled = autosched.compile(module, draw(8), **OPTIONS)
    inputs = draw(9, 8)
    for x in inputs[:6]:
        assert_close(compiled(x), module(x))
    assert compiled.model.read_parameter("count") == [6]
    compiled.save(tmp_path / "recent.model")
    loaded = autosched.load(tmp_path / "recent.model", on="emulator")
    for x in inputs[6:]:
        assert_close(loaded(x), module(x))
    assert (loaded.read_parameter("last") == inputs[-1].numpy()).all()
    loaded.set_parameters(Recent().state_dict())
    assert_close(loaded(inputs[0]), inputs[0])


@pytest.mark.parametrize("is_tensor", [False, True])
def test_attention_reads_only_visible_keys(is_tensor):
    def attend(query, keys, values, visible):
        if not is_tensor:
            positions = torch.arange(keys.shape[2])
            visible = (positions >= visible[:, :1]) & (positions < visible[:, 1:])
        return F.scaled_dot_product_attention(
            query, keys, values, visible[:, None, None], enable_gqa=True
        )

    def get_inputs(*spans):
        spans, positions = torch.tensor(spans), torch.arange(2048)
        mask = (positions >= spans[:, :1]) & (positions < spans[:, 1:])
        tensors = draw(2, 4, 1, 32), draw(2, 1, 2048, 32), draw(2, 1, 2048, 32).cos()
        return *(x.half() for x in tensors), mask if is_tensor else spans

    whole, short = get_inputs((0, 2048), (0, 2048)), get_inputs((0, 70), (1500, 1601))
    compiled = autosched.compile(Function(attend), whole, **OPTIONS)
    compiled.model.attach("emulator", hazards=True)
    for inputs in whole, short, get_inputs((0, 0), (2047, 2048)):
        wide = [x.float() if x.is_floating_point() else x for x in inputs]
        assert_close(compiled(*inputs), attend(*wide).half(), 4e-3)
    loads = [count("load_bytes", compiled, *x) for x in (whole, short)]
    assert loads[1] < loads[0] / 3


@pytest.mark.parametrize("queries", [1, 3])
def test_the_lowest_number_hides_the_unfilled_part_of_a_cache(queries):
    def attend(query, keys, values, mask):
        return ((query @ keys.mT / 6 + mask).softmax(-1) @ values).bfloat16()

    def get_inputs(*lengths):
        ends = torch.tensor(lengths).view(2, 1, 1, 1) + torch.arange(queries)[:, None]
        mask = (torch.arange(2048) >= ends) * torch.finfo(torch.float32).min
        return draw(2, 2, queries, 32), *draw(2, 2, 2, 2048, 32), mask

    whole, short = get_inputs(2048, 2048), get_inputs(70, 131)
    compiled = autosched.compile(Function(attend), whole, **OPTIONS)
    # A query that sees no key gives all of them the same weight.
    for inputs in whole, short, get_inputs(0, 5):
        assert_close(compiled(*inputs), attend(*inputs), 1e-2)
    loads = [count("load_bytes", compiled, *x) for x in (whole, short)]
    assert loads[1] < loads[0] / 3


def test_attention_reads_only_the_pages_in_use():
    def attend(query, row, keys, values, table, lengths):
        page = table.gather(1, lengths[:, None] // 16)[:, 0]
        keys[page, lengths % 16], values[page, lengths % 16] = row, row.sin()
        own = [x[table].flatten(1, 2).transpose(1, 2) for x in (keys, values)]
        visible = torch.arange(own[0].shape[2]) <= lengths[:, None, None, None]
        return F.scaled_dot_product_attention(query, *own, visible, enable_gqa=True)

    table = torch.randperm(300, generator=torch.manual_seed(0))[:256].view(2, 128)
    pool = draw(300, 16, 2, 32)
    tensors = [x.half() for x in (draw(2, 4, 1, 32), draw(2, 2, 32), pool, pool.cos())]
    inputs = *tensors, table, torch.tensor([37, 150])
    compiled = autosched.compile(Function(attend), inputs, **OPTIONS)
    assert "memcpy" not in "".join(list_launches(compiled))
    assert count("load_bytes", compiled, *inputs) < tensors[2].nbytes / 2
    wide = [x.float() if x.is_floating_point() else x for x in inputs]
    assert_close(compiled(*inputs), attend(*wide).half(), 4e-3)
    assert_close(tensors[2], wide[2].half())


class Step(nn.Module):
    """A model of transformers, which owns a static cache."""

    def __init__(self, model, length, batch=1):
        super().__init__()
        self.model, config = model, model.config
        self.cache = transformers.StaticCache(config, length)
        self.cache.early_initialization(
            batch, config.num_key_value_heads, config.head_dim, model.dtype, "cpu"
        )
        for index, layer in enumerate(self.cache.layers):
            for name in "keys", "values", "cumulative_length":
                self.register_buffer(f"{name}{index}", getattr(layer, name))

    def forward(self, tokens):
        return self.model(tokens, cache=self.cache).logits


def make_llama(layers, **options):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=50,
        hidden_size=128,
        intermediate_size=192,
        num_hidden_layers=layers,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
        **options,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight += draw(128) / 4
    return model


@torch.no_grad()
def test_llama_decodes_in_a_few_kernels():
    model = make_llama(2)
    step, token = Step(model, 160), torch.tensor([[3]])
    compiled = autosched.compile(Step(copy.deepcopy(model), 160), token, **OPTIONS)
    launches = list_launches(compiled)
    assert "memcpy" not in "".join(launches)
    assert len(launches) <= 6 * 2 + 6
    compiled.model.attach("emulator", hazards=True)
    for _ in range(5):
        logits = step(token)
        assert_close(compiled(token), logits)
        token = logits.argmax(-1)


@pytest.mark.parametrize(
    ("batch", "packing", "chip"),
    [(3, None, "gfx950"), (1, Nibbles, "gfx1100"), (17, Awq, "gfx942")],
)
@torch.no_grad()
def test_a_layer_is_seven_tasks_with_a_batch_or_packed_weights(batch, packing, chip):
    model = make_llama(1).bfloat16()
    for parent in list(model.model.layers.modules()) if packing else []:
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                layer = packing(*child.weight.shape, torch.bfloat16, group=32)
                setattr(parent, name, layer)
    step = Step(copy.deepcopy(model).float(), 24, batch)
    tokens = torch.arange(batch).view(-1, 1)
    options = {**OPTIONS, "device": chip}
    compiled = autosched.compile(Step(model, 24, batch), tokens, **options)
    tasks = [task for task in compiled.report.tasks if task.weight]
    # The last one gives the logits, with or without a third norm.
    kinds = [task.name.split("_")[0] for task in tasks[:-1]]
    assert kinds[kinds.index("sum") :] == [
        "sum",
        "attention",
        "matmul",
        "sum",
        "matmul",
    ]
    assert sum(task.weight for task in tasks if task.name.startswith("rows")) <= 3
    compiled.model.attach("emulator", hazards=True)
    for _ in range(2):
        logits = step(tokens)
        assert_close(compiled(tokens).float(), logits, 0.1)
        tokens = logits.argmax(-1)


def rotate(x, cos, sin):
    even, odd = x[..., ::2], x[..., 1::2]
    return torch.stack([even * cos - odd * sin, odd * cos + even * sin], -1).flatten(-2)


def gate(x, w, scale):
    normed = F.rms_norm(x, (64,), scale)
    first, second = F.linear(normed, w).chunk(2, -1)
    return F.silu(first) * second


def interleave(x, w, scale):
    x = x / (x.square().mean(-1, keepdim=True) + 1e-6).sqrt() * (1 + scale)
    return rotate(F.linear(x, w).view(-1, 6, 16), scale[:8], scale[8:16])


@pytest.mark.parametrize("function", [gate, interleave])
@pytest.mark.parametrize(
    ("dtype", "rows"),
    [(torch.float32, [1]), (torch.bfloat16, [1]), (torch.bfloat16, [2, 3])],
)
def test_norm_product_and_tail_are_one_task(function, dtype, rows):
    """With several rows, the norm is a second."""
    x = draw(*rows, 64) * draw(*rows, 1).exp()
    inputs = [each.to(dtype) for each in (x, draw(96, 64) / 8, draw(64))]
    compiled = autosched.compile(Function(function), tuple(inputs), **OPTIONS)
    assert len(compiled.report.tasks) == (1 if rows == [1] else 2)
    expected = function(*(x.float() for x in inputs))
    assert_close(compiled(*inputs).float(), expected, 8 * torch.finfo(dtype).eps + 1e-5)


def test_rows_of_f16_are_normed_before_they_could_overflow():
    inputs = [x.half() for x in (draw(4, 64) * 9000, draw(96, 64) / 200, draw(64) * 30)]
    compiled = autosched.compile(Function(gate), tuple(inputs), **OPTIONS)
    assert len(compiled.report.tasks) == 2
    assert_close(compiled(*inputs).float(), gate(*(x.float() for x in inputs)), 1e-2)
