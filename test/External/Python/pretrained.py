# RUN: %pytest -s %s
"""Pretrained networks, compiled for gfx942, give PyTorch's outputs in the emulator."""

import pytest
import torch
import transformers

import autosched

OPTIONS = {"device": "gfx942", "on": "emulator"}


def check(name, actual, expected):
    """The error is that of docs/architecture.md."""
    actual = torch.as_tensor(actual)
    assert actual.shape == expected.shape
    scale = expected.abs() + expected.square().mean().sqrt()
    error = ((actual - expected).abs() / scale).max().item()
    print(f"{name}: the largest error is {error:.1e}")
    assert error < 2e-4


def count_attentions(compiled):
    """How many fused attentions a call runs."""
    tasks = compiled.report.tasks
    return sum(task.weight for task in tasks if task.name.startswith("attention_"))


def test_resnet():
    load = transformers.AutoModelForImageClassification.from_pretrained
    model = load("microsoft/resnet-50").eval().requires_grad_(False)
    image = torch.randn(1, 3, 224, 224, generator=torch.manual_seed(0))
    compiled = autosched.compile(model, (image,), **OPTIONS)
    check("ResNet-50", compiled(image).logits, model(image).logits)


def test_distilbert():
    name = "distilbert/distilbert-base-uncased"
    model = transformers.AutoModel.from_pretrained(name).eval().requires_grad_(False)
    tokenize = transformers.AutoTokenizer.from_pretrained(name)

    def encode(*texts):
        batch = tokenize(
            list(texts), padding="max_length", max_length=16, return_tensors="pt"
        )
        return {key: batch[key] for key in ("input_ids", "attention_mask")}

    compiled = autosched.compile(
        model, kwargs=encode("An example.", "Another."), **OPTIONS
    )
    inputs = encode("The kernels of this sentence ran in an emulator.", "So did these.")
    check(
        "DistilBERT",
        compiled(**inputs).last_hidden_state,
        model(**inputs).last_hidden_state,
    )
    assert count_attentions(compiled) == model.config.n_layers


def test_distilgpt2():
    name = "distilbert/distilgpt2"
    load = transformers.AutoModelForCausalLM.from_pretrained
    model = load(name, use_cache=False).eval().requires_grad_(False)
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    text = "The kernels of this sentence ran in an emulator, one wave at a time."
    tokens = tokenize(text, return_tensors="pt")["input_ids"]

    compiled = autosched.compile(model, (torch.zeros_like(tokens),), **OPTIONS)
    check("DistilGPT2", compiled(tokens).logits, model(tokens).logits)
    assert count_attentions(compiled) == model.config.n_layer


@pytest.mark.filterwarnings("error:.*PyTorch runs")
def test_smollm_generates_pytorchs_tokens():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    prompt = transformers.AutoTokenizer.from_pretrained(name)(
        "Once upon a time", return_tensors="pt"
    )
    settings = {"max_new_tokens": 8, "cache_implementation": "static"}
    expected = model.generate(**prompt, **settings)
    model.forward = torch.compile(model.forward, backend="autosched", options=OPTIONS)
    assert model.generate(**prompt, **settings).tolist() == expected.tolist()
    explanation = autosched.explain(clear=True)
    assert len(explanation.graphs) <= 3 and explanation.share == 1


def test_whisper():
    name = "openai/whisper-tiny"
    load = transformers.AutoModelForSpeechSeq2Seq.from_pretrained
    model = load(name, use_cache=False).eval().requires_grad_(False)
    process = transformers.AutoProcessor.from_pretrained(name)
    seconds = torch.arange(0, 30, 1 / 16000)
    rising_tone = torch.sin(600 * seconds + 300 * seconds**2).numpy()
    sound = process(audio=rising_tone, sampling_rate=16000, return_tensors="pt")
    text = process(text="A tone rises for half a minute.", return_tensors="pt")
    inputs = {
        "input_features": sound["input_features"],
        "decoder_input_ids": text["input_ids"],
    }

    examples = {key: torch.zeros_like(x) for key, x in inputs.items()}
    compiled = autosched.compile(model, kwargs=examples, **OPTIONS)
    check("Whisper", compiled(**inputs).logits, model(**inputs).logits)
    layers = model.config.encoder_layers + 2 * model.config.decoder_layers
    assert count_attentions(compiled) == layers
