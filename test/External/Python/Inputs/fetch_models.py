"""Downloads the pretrained models that the tests load by name."""

from huggingface_hub import hf_hub_download, snapshot_download

NAMES = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased",
    "distilbert/distilgpt2",
    "microsoft/resnet-50",
    "openai/whisper-tiny",
]
FILES = [
    ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    ("Xenova/all-MiniLM-L6-v2", "tokenizer.json"),
    ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
]

for name in NAMES:
    snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.txt"])
for name, path in FILES:
    hf_hub_download(name, path)
