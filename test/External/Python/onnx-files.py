# RUN: env PYTHONPATH=%{root}/test/ONNX/Inputs %pytest -s %s
"""Real ONNX files, compiled for gfx942, give onnxruntime's outputs in the emulator."""

import numpy as np
import onnx
import pytest
import torch
import transformers
from graphs import floats, run_reference
from huggingface_hub import hf_hub_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model
from tokenizers import Tokenizer
from torch import nn

import autosched

OPTIONS = {"device": "gfx942", "on": "emulator", "variants": 1}
MINILM = "Xenova/all-MiniLM-L6-v2"
DYNAMIC = torch.export.Dim.DYNAMIC


def measure_error(actual, expected):
    """That of docs/architecture.md."""
    assert actual.shape == expected.shape
    scale = abs(expected) + np.sqrt(np.square(expected).mean())
    return (abs(actual - expected) / scale).max()


def measure_mean_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def check(name, model, feeds, bound=2e-4, measure=measure_error):
    session, errors = autosched.InferenceSession(model, **OPTIONS), []
    for feed in feeds:
        errors += map(measure, session.run(None, feed), run_reference(model, feed))
    print(f"{name}: the largest error is {max(errors):.1e}, of {bound:.1e}")
    assert max(errors) < bound
    [(_, compiled)] = session._models
    return compiled.report.tasks


def count(tasks, kind):
    return sum(task.weight for task in tasks if kind in task.name)


def export(module, inputs, dynamic_shapes=None, **options):
    return torch.onnx.export(
        module.eval(), inputs, dynamic_shapes=dynamic_shapes, verbose=False, **options
    ).model_proto


@pytest.fixture(scope="module")
def sentences():
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()

    def encode(*texts):
        found = tokenizer.encode_batch(texts)
        return {
            "input_ids": np.array([each.ids for each in found]),
            "attention_mask": np.array([each.attention_mask for each in found]),
            "token_type_ids": np.array([each.type_ids for each in found]),
        }

    return [
        encode("The kernels of this sentence ran in an emulator.", "So did these."),
        encode("One more."),
    ]


def load_minilm(name):
    return onnx.load(hf_hub_download(MINILM, f"onnx/{name}.onnx"))


def test_minilm(sentences):
    tasks = check("MiniLM", load_minilm("model"), sentences)
    assert count(tasks, "attention") == 6 and count(tasks, "") == 45


def test_minilm_as_onnxruntime_optimises_it(sentences):
    model = optimize_model(load_minilm("model"), "bert", 12, 384, opt_level=0).model
    assert {"Attention", "SkipLayerNormalization"} < {
        x.op_type for x in model.graph.node
    }
    assert count(check("MiniLM, optimised", model, sentences), "attention") == 6


def test_minilm_in_int8(sentences):
    """A rounding that tips one code over spreads through all later layers, so the whole
    is bounded by what the quantisation itself costs."""
    exact, model = map(load_minilm, ("model", "model_quantized"))
    cost = min(
        measure_mean_error(*run_reference(model, feed), *run_reference(exact, feed))
        for feed in sentences
    )
    tasks = check("MiniLM in int8", model, sentences, cost, measure_mean_error)
    assert sum(x.weight for x in tasks if "matmul" in x.name and "_i8" in x.name) == 36


def test_minilm_in_int8_between_its_roundings(sentences):
    """Each quantiser is given what onnxruntime's got, and the usual bound holds."""
    model = load_minilm("model_quantized")
    nodes = [x for x in model.graph.node if x.op_type == "DynamicQuantizeLinear"]
    model.graph.output.extend(onnx.ValueInfoProto(name=x.input[0]) for x in nodes)
    feed = dict(sentences[0])
    for node, x in zip(nodes, run_reference(model, feed)[1:], strict=True):
        node.input[0] = name = f"given{len(feed)}"
        shape = ["batch_size", "sequence_length", x.shape[2]]
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, 1, shape))
        feed[name] = x
    check("MiniLM in int8, between its roundings", model, [feed])


def test_resnet():
    load = transformers.AutoModelForImageClassification.from_pretrained
    module, image = load("microsoft/resnet-50").eval(), floats(1, 3, 224, 224)
    model = export(module, (torch.tensor(image),))
    tasks = check("ResNet-50", model, [{"pixel_values": image}])
    from_pytorch = autosched.tasks(module, torch.tensor(image))
    assert count(tasks, "") <= count(from_pytorch, "")


def test_an_upscaler():
    class Upscaler(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(
                nn.Conv2d(3, 16, 3, padding=1, padding_mode="reflect"),
                nn.PReLU(16),
                nn.ConvTranspose2d(16, 8, 4, 2, 1),
                nn.Conv2d(8, 12, 3, padding=1),
                nn.PixelShuffle(2),
            )

        def forward(self, image):
            enlarged = nn.functional.interpolate(image, scale_factor=4, mode="bicubic")
            return self.layers(image) + enlarged

    model = export(
        Upscaler(), (torch.rand(2, 3, 8, 8),), [{0: DYNAMIC, 2: DYNAMIC, 3: DYNAMIC}]
    )
    check(
        "Upscaler",
        model,
        [{"image": floats(*n)} for n in [(1, 3, 9, 14), (2, 3, 5, 4)]],
    )


@pytest.fixture(scope="module")
def llama():
    config = transformers.LlamaConfig(
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        vocab_size=96,
    )

    class Step(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = transformers.LlamaForCausalLM(config)

        def forward(self, tokens, mask, past):
            cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
            logits = self.model(tokens, mask, past_key_values=cache).logits
            return logits, *(y for x in cache.layers for y in (x.keys, x.values))

    torch.manual_seed(0)
    inputs = (
        torch.zeros(2, 3).long(),
        torch.ones(2, 8).long(),
        [*torch.rand(4, 2, 2, 5, 32)],
    )
    open_sizes = {0: DYNAMIC, 1: DYNAMIC}
    return export(
        Step(), inputs, [open_sizes, open_sizes, [{0: DYNAMIC, 2: DYNAMIC}] * 4]
    )


def generate(model, steps=3):
    """Gives the feeds of a prompt and of the tokens after it."""
    tokens, past = np.array([[5, 17, 40, 2, 9]]), [floats(1, 2, 0, 32)] * 4
    for _ in range(steps):
        mask = np.ones((1, past[0].shape[2] + tokens.shape[1]), np.int64)
        feed = {"tokens": tokens, "mask": mask} | {
            f"past_{n}": x for n, x in enumerate(past)
        }
        yield feed
        logits, *past = run_reference(model, feed)
        tokens = logits[:, -1:].argmax(-1)


def test_llama_with_its_cache(llama):
    assert count(check("Llama", llama, generate(llama)), "attention") == 2


def test_llama_in_4_bits(llama):
    quantizer = MatMulNBitsQuantizer(
        onnx.load_from_string(llama.SerializeToString()), block_size=32
    )
    quantizer.process()
    model = quantizer.model.model
    assert sum(node.op_type == "MatMulNBits" for node in model.graph.node) == 15
    check("Llama in 4 bits", model, generate(model))
    sizes = [
        sum(x.nbytes for x in autosched.import_model(each).parameters.values())
        for each in (model, llama)
    ]
    assert sizes[0] < sizes[1] / 4


def test_what_stops_a_piper_voice():
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    with pytest.raises(
        autosched.CompileError, match=r"\(NonZero\).*depends on the values"
    ):
        autosched.import_model(hf_hub_download("rhasspy/piper-voices", name))
