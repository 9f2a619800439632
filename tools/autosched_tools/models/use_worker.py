"""Prepares one side of a use of `uses`, and times it."""

import copy
import gc
import importlib
import math
import os
import time
import warnings
from collections.abc import Callable
from typing import Any

import torch

from . import measures
from .uses import (
    CACHED,
    EAGER,
    FROZEN,
    GENERATE,
    INDUCTOR,
    OURS,
    TRACED,
    TRAIN,
    Figures,
    Job,
)
from .zoo import ZOO, make_classifier, make_llama_config

# NVIDIA's driver compiles PTX as it loads it, and keeps the result.
CACHE_VARIABLES = (
    "AUTOSCHED_CACHE",
    "CUDA_CACHE_PATH",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
)
# Of the GPU's. cuDNN's search would take all that is free, and fail other processes.
MEMORY_SHARE = 0.2


def measure_gradient_error(actual: Any, reference: Any) -> float:
    """By the norm. A rounding that tips a ReLU changes single elements altogether."""
    pairs = zip(actual, reference, strict=True)
    errors = torch.stack([(x - y).norm() / y.norm() for x, y in pairs])
    return float(errors.nan_to_num(math.inf).max())


class Measurement:
    def __init__(self, job: Job) -> None:
        self.job, self.figures = job, Figures()
        self.is_small = bool(job.emulated_chip)
        self.device = "cpu" if self.is_small else "cuda"
        measures.set_up_pytorch()
        folder = f"{job.folder}/{OURS if job.side == CACHED else job.side}"
        os.environ.update({name: f"{folder}/{name}" for name in CACHE_VARIABLES})
        if not self.is_small:
            torch.cuda.set_per_process_memory_fraction(MEMORY_SHARE)
        torch.manual_seed(0)
        # Calls are divided by this.
        self.tokens = 1
        self.measure_error = (
            measure_gradient_error if job.use == TRAIN else measures.measure_error
        )
        makers = {TRAIN: self._make_training, GENERATE: self._make_generation}
        with torch.device(self.device):
            self.call = makers.get(job.use, self._make_inference)()
        self._call_first()
        if not self.is_small:
            torch.cuda.empty_cache()

    def _pick(self, size: int, stand_in: int) -> int:
        return stand_in if self.is_small else size

    def _wrap(self, function: Any) -> Any:
        side, chip = self.job.side, self.job.emulated_chip
        if side == EAGER:
            return function
        if side == TRACED:
            return torch.compile(function, backend=TRACED)
        if side == INDUCTOR:
            config: Any = importlib.import_module("torch._inductor.config")
            config.freezing = self.job.use != TRAIN
            config.compile_threads = len(os.sched_getaffinity(0))
            return torch.compile(function)
        options: dict[str, Any] = {"freezing": side == FROZEN}
        options |= {"device": chip, "on": "emulator"} if chip else {}
        return torch.compile(function, backend="autosched", options=options)

    def _compile(self, function: Any) -> Any:
        """This imports the backend, so it counts toward the first call."""
        start = time.monotonic()
        compiled = self._wrap(function)
        self.figures.first_seconds += time.monotonic() - start
        return compiled

    def _expect(self, reference: Any, eager: Any, dtype: str) -> None:
        self.reference = reference
        error = self.measure_error(eager, reference)
        self.bound = measures.find_error_bound(dtype, error)

    def _make_inference(self) -> Callable[[], Any]:
        work = ZOO[self.job.use]
        instance = work.build(self.device, small=self.is_small)
        model, inputs = instance.model, instance.inputs
        exact = copy.deepcopy(model).float()(*(x.float() for x in inputs))
        self._expect(exact, model(*inputs), work.dtype)
        if instance.takes_images:
            model.to(memory_format=torch.channels_last)
            inputs = tuple(x.to(memory_format=torch.channels_last) for x in inputs)
        compiled = self._compile(model)
        return lambda: compiled(*inputs)

    def _make_training(self) -> Callable[[], Any]:
        """A step of ResNet-50 under autocast, with no optimizer."""
        instance = make_classifier("resnet50", 64, self._pick)
        model = instance.model.to(memory_format=torch.channels_last)
        # With random weights, a deep network makes noise of its first layer's gradient
        # in bf16. Blocks that start near the identity do not.
        for name, weight in model.named_parameters():
            if name.endswith("bn3.weight"):
                weight.fill_(0.02)
        images = instance.inputs[0].to(memory_format=torch.channels_last)
        labels = torch.randint(1000, images.shape[:1])

        def step(forward: Any, narrows: bool = True) -> Any:
            model.zero_grad()
            with torch.enable_grad():
                with torch.autocast(self.device, torch.bfloat16, narrows):
                    loss = torch.nn.functional.cross_entropy(forward(images), labels)
                loss.backward()
            return model.fc.weight.grad, model.conv1.weight.grad

        self._expect(step(model, narrows=False), step(model), "bf16")
        compiled = self._compile(model)
        return lambda: step(compiled)

    def _make_generation(self) -> Callable[[], Any]:
        """A Llama of 1.2 billion parameters, with a static cache."""
        transformers = importlib.import_module("transformers")
        width = self._pick(2048, 64)
        config = make_llama_config(self._pick(16, 1), width)
        config.intermediate_size, config.vocab_size = 4 * width, self._pick(128256, 64)
        config.tie_word_embeddings = config.use_cache = True
        model = transformers.LlamaForCausalLM(config).eval()
        prompt = torch.randint(3, 64, (1, self._pick(128, 4)))
        self.tokens = self._pick(128, 3)

        def generate(tokens: int, compiles: bool = False) -> Any:
            return model.generate(
                prompt,
                max_new_tokens=tokens,
                min_new_tokens=tokens,
                do_sample=False,
                cache_implementation="static",
                disable_compile=not compiles,
                return_dict_in_generate=True,
                output_logits=True,
            )

        # Random weights make near ties, so tokens may differ. The first logits may not.
        exact = generate(1).logits[0]
        model.bfloat16()
        self._expect(exact, generate(1).logits[0], "bf16")
        # Left to itself, it compiles the steps after the prompt with `reduce-overhead`.
        # The prompt's step makes the cache, which CUDA graphs would overwrite.
        compiles = self.job.side == INDUCTOR
        if not compiles:
            model.forward = self._compile(model.forward)
        return lambda: generate(self.tokens, compiles).logits[0]

    def _time_waited(self) -> tuple[float, Any]:
        start = time.monotonic()
        results = self.call()
        if not self.is_small:
            torch.cuda.synchronize()
        return time.monotonic() - start, results

    def _call_first(self) -> None:
        figures = self.figures
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            seconds, results = self._time_waited()
        figures.first_seconds += seconds
        # Not before, since its import is part of our first call.
        import autosched

        figures.warnings = [
            str(x.message) for x in caught if x.category is autosched.AutoschedWarning
        ]
        figures.error = self.measure_error(results, self.reference)
        figures.is_right = figures.error <= self.bound
        if (explanation := autosched.explain()).graphs:
            figures.share, figures.explanation = explanation.share, str(explanation)

    def time(self) -> None:
        figures = self.figures
        self.call()
        # What a compiler has left behind is no part of a call's memory.
        gc.collect()
        torch.cuda.reset_peak_memory_stats()
        if self.job.use == GENERATE:
            seconds = min(self._time_waited()[0] for _ in range(2))
            figures.time_us = seconds * 1e6 / self.tokens
        else:
            figures.time_us = measures.time_queued_us(self.call)
        figures.peak_bytes = torch.cuda.max_memory_allocated()
        if self.job.use in ZOO:
            figures.replay_us = measures.time_replay_us(self.call)
        torch.cuda.empty_cache()
