"""Downloads the pretrained models that the tests load by name."""

from huggingface_hub import snapshot_download

for name in ("microsoft/resnet-50", "distilbert/distilbert-base-uncased"):
    snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.txt"])
