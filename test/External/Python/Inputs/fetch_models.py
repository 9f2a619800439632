"""Downloads the pretrained models that the tests load by name."""

from huggingface_hub import snapshot_download

NAMES = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased",
    "distilbert/distilgpt2",
    "microsoft/resnet-50",
    "openai/whisper-tiny",
]

for name in NAMES:
    snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.txt"])
