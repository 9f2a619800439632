"""What the tests of the backend of torch.compile share."""

import pytest
import torch
from small import OPTIONS

import autosched


@pytest.fixture(autouse=True)
def start_afresh():
    torch.compiler.reset()
    autosched.explain(clear=True)


def compile(function, dynamic=None, fullgraph=False, **options):
    return torch.compile(
        function,
        backend="autosched",
        dynamic=dynamic,
        fullgraph=fullgraph,
        options=OPTIONS | options,
    )


def count_graphs():
    return len(autosched.explain().graphs)


def list_left():
    return [op.name for graph in autosched.explain().graphs for op in graph.left]
