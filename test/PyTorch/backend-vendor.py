# RUN: %pytest %s
"""The backend's choice between our kernels and PyTorch's, by a pretended clock."""

import pytest
import torch
from compiled import compile, list_left, start_afresh  # noqa: F401
from small import X, assert_close
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import autosched
from autosched.frontends.dynamo import _building, _calls, _timing, _vendor

pytestmark = pytest.mark.filterwarnings("error:.*PyTorch runs")


def pretend(monkeypatch, ours, theirs, host_us=0):
    """Each table has the time of an op. Any other is free if it is fused, and else 30."""
    spent, run = [], _calls.RegionCall.run

    def run_ours(self, *inputs):
        names = [str(node.target) for node in self._graph.nodes]
        spent.append(5 + sum(ours.get(name, 0) for name in names))
        with torch.utils._python_dispatch._disable_current_modes():
            return run(self, *inputs)

    class Clock(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if (time := theirs.get(str(op), 0 if op.is_view else 30)) is None:
                raise RuntimeError("there is no library for this chip")
            spent.append(time)
            return op(*args, **(kwargs or {}))

    def sample(call, device, calls, lead_us):
        spent.clear()
        with Clock():
            call()
        return _timing.Times(sum(spent), host_us * sum(map(bool, spent)))

    def sample_kernels(call, device, lead_us):
        kernels = []
        call(kernels.append)
        ops = {"conv2d": CONV, "matmul": LINEAR}
        return [
            (name, 3 + sum(ours.get(ops.get(word), 0) for word in name.split("_")))
            for name in kernels
        ]

    monkeypatch.setattr(_timing, "sample_kernels", sample_kernels)
    monkeypatch.setattr(_calls.RegionCall, "run", run_ours)
    monkeypatch.setattr(_timing, "can_time", lambda device: True)
    monkeypatch.setattr(_timing, "wait", lambda device: None)
    monkeypatch.setattr(_timing, "sample", sample)


CONV, LINEAR = "aten.convolution.default", "aten.mm.default"


def make_model():
    return nn.Sequential(
        nn.Conv2d(4, 4, 1), nn.ReLU(), nn.Linear(8, 8, bias=False), nn.Tanh()
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "winner", "left"),
    [
        ((50, 200), (100, 100), {}, "mixed", ["mm"]),
        # It loses alone, by less than the further kernels cost.
        ((50, 98), (100, 100), {}, "autosched", []),
        # The same loss of one op does not spoil the gain from the other.
        ((110, 900), (100, 100), {}, "mixed", ["mm"]),
        ((500, 500), (100, None), {}, "mixed", ["convolution"]),
        ((50, 900), (100, 100), {"freezing": True}, "mixed", ["mm"]),
        ((900, 900), (100, 100), {"vendor": False}, None, []),
    ],
)
@torch.no_grad()
def test_the_faster_is_kept(monkeypatch, ours, theirs, options, winner, left):
    pretend(
        monkeypatch,
        *(dict(zip((CONV, LINEAR), x, strict=True)) for x in (ours, theirs)),
    )
    model = make_model()
    assert_close(compile(model, **options)(X), model(X))
    (graph,) = autosched.explain().graphs
    assert [race.winner for race in graph.races] == [winner] * bool(winner)
    assert list_left() == [f"aten.{name}" for name in left]


@pytest.mark.parametrize(
    ("host_us", "left"), [(10, ["convolution", "mm"]), (150, ["mm"]), (500, [])]
)
@torch.no_grad()
def test_a_slow_host_allows_only_the_best_detours(monkeypatch, host_us, left):
    pretend(monkeypatch, {CONV: 300, LINEAR: 900}, {CONV: 100, LINEAR: 100}, host_us)
    model = make_model()
    assert_close(compile(model)(X), model(X))
    assert list_left() == [f"aten.{name}" for name in left]


@torch.no_grad()
def test_a_library_that_is_slow_on_new_sizes_loses(monkeypatch):
    pretend(monkeypatch, {LINEAR: 500}, {LINEAR: 100})
    layer, x = nn.Linear(8, 8, bias=False), X[0, 0, :5]
    assert_close(compile(layer, dynamic=True)(x), layer(x))
    assert list_left() == ["aten.mm"]
    assert "kept PyTorch, of autosched 505.0 us, PyTorch 100.0" in str(
        autosched.explain(clear=True)
    )
    torch.compiler.reset()
    monkeypatch.setattr(_vendor, "_NEW_SIZE_SECONDS", 0)
    assert_close(compile(layer, dynamic=True)(x), layer(x))
    assert not list_left()


@torch.no_grad()
def test_a_race_that_we_win_compiles_nothing_more(monkeypatch):
    pretend(monkeypatch, {CONV: 50, LINEAR: 50}, {CONV: 100, LINEAR: 100})
    built, build = [], _building._compile
    monkeypatch.setattr(_building, "_compile", lambda *x: built.append(x) or build(*x))
    compile(make_model())(X)
    (race,) = autosched.explain().graphs[0].races
    assert race.winner == "autosched"
    assert len(built) == 1


@pytest.mark.parametrize("freezing", [False, True])
@torch.no_grad()
def test_ops_that_share_a_task_share_its_time(monkeypatch, freezing):
    """Frozen, the two products are one launch, and otherwise two of one kernel."""
    pretend(monkeypatch, {LINEAR: 500}, {LINEAR: 100})
    found, time_ops = [], _vendor.Referee._time_ops
    monkeypatch.setattr(
        _vendor.Referee,
        "_time_ops",
        lambda *x: found.append(time_ops(*x)) or found[-1],
    )

    class Twins(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = (nn.Linear(8, 8, bias=False) for _ in range(2))

        def forward(self, x):
            return self.first(x), self.second(x)

    compile(Twins(), freezing=freezing)(X)
    ((time_us,),) = (x.values() for x in found)
    assert 600 < time_us <= 1005


@pytest.mark.parametrize(("margin", "left"), [(0.05, []), (10, ["aten.mm"])])
@torch.no_grad()
def test_a_mix_that_takes_more_memory_loses(monkeypatch, margin, left):
    pretend(monkeypatch, {CONV: 50, LINEAR: 900}, {CONV: 900, LINEAR: 100})
    monkeypatch.setattr(_vendor, "_MEMORY_MARGIN", margin)
    # Our last part holds the product's result, and its own workspace beside it.
    layers = [nn.Conv2d(4, 4, 1) for _ in range(3)]
    model = nn.Sequential(nn.Linear(8, 8, bias=False), *layers)
    assert_close(compile(model)(X), model(X))
    (race,) = autosched.explain().graphs[0].races
    assert race.times_us["mixed"] < race.times_us["autosched"]
    assert list_left() == left


@torch.no_grad()
def test_made_up_inputs_give_finite_results(monkeypatch):
    """Winograd's kernels would be timed on their slow path."""
    pretend(monkeypatch, {CONV: 50}, {CONV: 100})
    results, run = [], _calls.RegionCall.run
    monkeypatch.setattr(
        _calls.RegionCall, "run", lambda *x: results.append(run(*x)) or results[-1]
    )
    compile(nn.Sequential(nn.Conv2d(4, 32, 1), nn.BatchNorm2d(32)).eval())(X)
    assert results
    assert all(x.isfinite().all() for (x,) in results)
