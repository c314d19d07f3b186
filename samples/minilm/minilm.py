#!/usr/bin/env python3
"""Embeds sentences with all-MiniLM-L6-v2, and prints how alike each pair is. Every operation is a tilec kernel."""

import argparse
import importlib.util
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import tilec

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 256  # As the model's publishers cut their input.
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
AFTER_ATTENTION = [
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
]


class Host:
    """NumPy's arrays, on which kernels run in the emulator."""

    name = "cpu"

    def put(self, array: np.ndarray) -> Any:
        return array

    def empty(self, dtype: str, *shape: int) -> Any:
        return np.empty(shape, dtype)

    def get(self, array: Any) -> np.ndarray:
        return array


class Gpu:
    """PyTorch's arrays. It only holds the memory, and computes nothing."""

    name = "cuda"

    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")

    def put(self, array: np.ndarray) -> Any:
        return self.torch.from_numpy(array).cuda()

    def empty(self, dtype: str, *shape: int) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device="cuda")

    def get(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()


class MiniLM:
    def __init__(self, folder: Path, device: Host | Gpu, arch: str | None = None) -> None:
        self.device, self.config = device, json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MOST_TOKENS)
        self.kernels = tilec.load(Path(__file__).with_suffix(".tile"), arch=arch)
        self.linear = tilec.load("std.kernels.matmul", arch=arch).linear
        self.attention = tilec.load("std.kernels.packed_attention", arch=arch).packed_attention
        self.load_weights(load_file(folder / "model.safetensors"))

    def load_weights(self, stored: dict[str, np.ndarray]) -> None:
        def stacked(*names: str) -> Any:
            return self.device.put(np.concatenate([stored[name] for name in names]).astype(np.float16))

        def weight_and_bias(*modules: str) -> list[Any]:
            return [stacked(*(f"{module}.{part}" for module in modules)) for part in ("weight", "bias")]

        tables = [stacked(f"embeddings.{kind}_embeddings.weight") for kind in ("word", "position", "token_type")]
        self.embedding = tables + weight_and_bias("embeddings.LayerNorm")
        self.layers = []
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            qkv = weight_and_bias(*(f"{layer}.attention.self.{name}" for name in ("query", "key", "value")))
            rest = [tensor for module in AFTER_ATTENTION for tensor in weight_and_bias(f"{layer}.{module}")]
            self.layers.append((qkv, rest))

    def tokenize(self, sentences: Sequence[str]) -> list[list[int]]:
        return [each.ids for each in self.tokenizer.encode_batch(list(sentences))]

    def embed(self, sentences: Sequence[Sequence[int]]) -> np.ndarray:
        """A vector of length 1 for each sentence's tokens."""
        device, width, heads = self.device, self.config["hidden_size"], self.config["num_attention_heads"]
        eps, depth = self.config["layer_norm_eps"], width // heads
        lengths = [len(each) for each in sentences]
        count, starts = sum(lengths), np.cumsum([0, *lengths], dtype=np.int32)
        ids = device.put(np.fromiter(itertools.chain.from_iterable(sentences), np.int32, count))
        positions = device.put(np.arange(count, dtype=np.int32) - np.repeat(starts[:-1], lengths))
        offsets = device.put(starts)

        x, context = device.empty("float16", count, width), device.empty("float16", count, width)
        qkv = device.empty("float16", count, 3 * width)
        q, k, v = (qkv.reshape(count, 3, heads, depth)[:, part] for part in range(3))
        by_head = context.reshape(count, heads, depth)
        embeddings = device.empty("float32", len(lengths), width)

        self.kernels.embed(ids, positions, *self.embedding, x, eps)
        for projection, rest in self.layers:
            self.linear(x, *projection, qkv, Act="identity")
            self.attention(q, k, v, offsets, offsets, by_head, scale=depth**-0.5, CAUSAL=False)
            self.kernels.finish_layer(context, *rest, x, eps)
        self.kernels.pool(x, offsets, embeddings)
        return device.get(embeddings)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=MODEL, help="a folder, or a name on huggingface.co")
    parser.add_argument("--on", choices=["gpu", "emulator"], help="by default the GPU, if PyTorch finds one")
    parser.add_argument("--arch", help="such as sm_75; by default the GPU's own")


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    return Path(importlib.import_module("huggingface_hub").snapshot_download(name, allow_patterns=FILES))


def find_device(choice: str | None) -> Host | Gpu:
    if choice != "emulator" and importlib.util.find_spec("torch") and Gpu().torch.cuda.is_available():
        return Gpu()
    if choice == "gpu":
        raise SystemExit("--on gpu needs a GPU, and PyTorch to hold its memory")
    return Host()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+", metavar="SENTENCE")
    add_options(parser)
    args = parser.parse_args()
    model = MiniLM(find_model(args.model), find_device(args.on), args.arch)
    embeddings = model.embed(model.tokenize(args.sentences))
    for sentence, similarities in zip(args.sentences, embeddings @ embeddings.T, strict=True):
        print(*(f"{each:5.2f}" for each in similarities), "", sentence)


if __name__ == "__main__":
    main()
