#!/usr/bin/env python3
"""Holds minilm.py to `transformers` in f32. On a GPU it then times both, in f16, from token ids to embeddings."""

import argparse
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from minilm import MiniLM, add_options, find_device, find_model

LEAST_SIMILARITY = 0.999
SENTENCES = [
    "",
    "Rain.",
    "A cat sleeps on the warm windowsill.",
    "Could you tell me when the next train leaves for Zürich?",
    "The compiler infers which lanes of a block are absent, so the person who writes a kernel never spells out a mask.",
    "After three dry summers the reservoir had fallen so low that the old village reappeared: first the stump of the "
    "church tower, then the walls of the mill, and at last a stone bridge that nobody alive had ever crossed. People "
    "drove for hours to walk its cracked streets, until the autumn storms came and the water closed over it again.",
]


def reference(model: Any, sentences: Sequence[Sequence[int]]) -> np.ndarray:
    lengths = np.array([len(each) for each in sentences])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros(is_token.shape, np.int64)
    padded[is_token] = np.concatenate(sentences)
    ids, mask = (torch.from_numpy(each).to(model.device) for each in (padded, is_token))
    with torch.inference_mode():
        vectors = model(input_ids=ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((vectors * mask[..., None]).sum(1, dtype=torch.float32)).cpu().numpy()


def race(ours: MiniLM, theirs: Any, name: str, batch: Sequence[Sequence[int]]) -> None:
    """The two take turns. Each call ends with a copy to the host, so the clock sees all of its work."""
    calls = {"tilec": lambda: ours.embed(batch), "PyTorch": lambda: reference(theirs, batch)}
    times: dict[str, list[float]] = {who: [] for who in calls}
    for _ in range(21):
        for who, call in calls.items():
            start = time.perf_counter()
            call()
            times[who].append(time.perf_counter() - start)
    own, other = (1e3 * statistics.median(each) for each in times.values())
    print(f"{name}: tilec {own:.2f} ms, PyTorch {other:.2f} ms, {other / own:.2f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    args = parser.parse_args()
    folder, device = find_model(args.model), find_device(args.on)
    ours = MiniLM(folder, device, args.arch)
    theirs = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).to(device.name).eval()
    tokens = ours.tokenize(SENTENCES)
    similarities = (ours.embed(tokens) * reference(theirs, tokens)).sum(1)
    print(f"On the {torch.cuda.get_device_name() if device.name == 'cuda' else 'emulator'}:")
    for sentence, similarity in zip(tokens, similarities, strict=True):
        print(f"{len(sentence):3} tokens: cosine similarity {similarity:.6f}")
    if device.name == "cuda":
        theirs.half()
        race(ours, theirs, "1 sentence", [tokens[3]])
        race(ours, theirs, "240 sentences of mixed lengths", tokens * 40)
        race(ours, theirs, f"240 sentences of {len(tokens[-1])} tokens", [tokens[-1]] * 240)
    return 0 if (similarities >= LEAST_SIMILARITY).all() else 1


if __name__ == "__main__":
    sys.exit(main())
