"""Trained models, from the hub or from a local path."""

import os
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

# Test parameters. WEFT_TEST_SMOLLM2 names a local folder or GGUF file of that model, for a machine with no network.
_local = os.environ.get("WEFT_TEST_SMOLLM2")
CHAT_MODEL = pytest.param(_local or SMOLLM2, id="smollm2", marks=[] if _local else pytest.mark.hub)
BASE_MODEL = pytest.param("distilbert/distilgpt2", id="distilgpt2", marks=pytest.mark.hub)


def local_path(source):
    """`source` is a hub name, a Hugging Face folder or a GGUF file."""
    if Path(source).exists():
        return Path(source)
    files = ["*.json", "*.jinja", "merges.txt", "model.safetensors"]
    return Path(snapshot_download(source, allow_patterns=files, ignore_patterns=["*/*"]))


class RealModel:
    def __init__(self, source):
        self.path = local_path(source)
        self.is_gguf = self.path.is_file()
        folder, options = (self.path.parent, {"gguf_file": self.path.name}) if self.is_gguf else (self.path, {})
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="sdpa", **options
        )
