"""Times MiniLM's shape on sentences of mixed lengths, from texts to vectors, beside transformers in f16."""

import argparse
import functools
import itertools
import statistics
import string
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers

import weft

FLOOR, TARGET = 1, 2
MINILM: dict[str, Any] = {
    "hidden_size": 384,
    "intermediate_size": 1536,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
}
MARKERS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY = 30522
# sentence-transformers' default, and larger ones. The quickest counts.
BATCH_SIZES = (32, 128, 256, 1000)


def _sentences(words: list[str], count: int) -> list[str]:
    """Of 4 to 126 words, about 25 on average."""
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(3, 0.7, count), 4, 126).astype(int).tolist()
    return [" ".join(words[index] for index in rng.integers(len(words), size=length)) for length in lengths]


@torch.inference_mode()
def _peer_vectors(model: Any, tokenizer: Any, texts: list[str], batch_size: int) -> Any:
    """Sorted by length, so that batches have little padding."""
    order = np.argsort([len(text) for text in texts])
    means = []
    for first in range(0, len(texts), batch_size):
        batch = [texts[index] for index in order[first : first + batch_size]]
        inputs = tokenizer(batch, padding=True, return_tensors="pt").to(model.device)
        mask = inputs["attention_mask"][..., None]
        means.append((model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(means).float().cpu().numpy()[np.argsort(order)]


def _seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(2 + runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.embeddings", description=__doc__)
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5, help="timings to take the median of")
    parser.add_argument("--device", default="cuda", help="PyTorch's")
    arguments = parser.parse_args()

    spellings = map("".join, itertools.product(string.ascii_lowercase, repeat=4))
    words = list(itertools.islice(spellings, VOCABULARY - len(MARKERS)))
    texts = _sentences(words, arguments.sentences)
    tokenizer = transformers.BertTokenizer(vocab={token: index for index, token in enumerate(MARKERS + words)})
    bert: Any = transformers.BertModel
    peer = bert(transformers.BertConfig(**MINILM)).half().eval()
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as folder:
        peer.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        model = weft.load(folder)
    peer.to(arguments.device)

    error = np.abs(np.asarray(model.embed(texts)) - _peer_vectors(peer, tokenizer, texts, BATCH_SIZES[0])).max()
    own = _seconds(lambda: model.embed(texts), arguments.runs)
    peers = {
        size: _seconds(functools.partial(_peer_vectors, peer, tokenizer, texts, size), arguments.runs)
        for size in BATCH_SIZES
    }
    print(f"weft: {own * 1e3:.1f} ms; the vectors differ by at most {error:.1e}")
    for size, seconds in peers.items():
        print(f"transformers in batches of {size}: {seconds * 1e3:.1f} ms")
    print(f"{min(peers.values()) / own:.2f}x the quickest (floor {FLOOR}x, target {TARGET}x)")


if __name__ == "__main__":
    main()
