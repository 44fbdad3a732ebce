"""Times translation in weft, in Transformers and, if it is installed, in CTranslate2: text in, text out."""

import argparse
import functools
import importlib.util
import itertools
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import sentencepiece
import torch
import transformers

import weft
from bench.random_marian import SHAPES, sentences, write_model

# Takes the sentences, the beam and a batch size.
Engine = Callable[[list[str], int, int], list[str]]
BATCH_SIZES = [256, 512, 1024, 2048]


def weft_engine(folder: Path) -> Engine:
    model = weft.load(folder)
    return lambda texts, beam, _: model.translate(texts, beam=beam)


def transformers_engine(folder: Path, device: str) -> Engine:
    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
    model = transformers.MarianMTModel.from_pretrained(folder, dtype=torch.float16).to(device)

    def translate(texts: list[str], beam: int, batch: int) -> list[str]:
        ids = sorted(tokenizer(texts).input_ids, key=len)  # So that a batch has little padding.
        results = []
        for group in itertools.batched(ids, batch):
            inputs = tokenizer.pad({"input_ids": list(group)}, return_tensors="pt").to(device)
            results += tokenizer.batch_decode(
                model.generate(**inputs, num_beams=beam).tolist(), skip_special_tokens=True
            )
        return results

    return translate


def converted(folder: Path) -> Path:
    import ctranslate2

    result = folder.with_name(f"{folder.name}-ctranslate2")
    if not result.exists():
        ctranslate2.converters.TransformersConverter(str(folder)).convert(str(result), quantization="float16")
    return result


def ctranslate2_engine(folder: Path, device: str) -> Engine:
    import ctranslate2

    model = ctranslate2.Translator(str(converted(folder)), device=device)
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))

    def translate(texts: list[str], beam: int, batch: int) -> list[str]:
        sources = [
            [*tokens, "</s>"] for tokens in pieces.encode(texts, out_type=str, num_threads=1 + len(texts) // 400)
        ]
        results = model.translate_batch(sources, beam_size=beam, max_batch_size=batch, max_decoding_length=511)
        return ["".join(result.hypotheses[0]).replace("▁", " ").strip() for result in results]

    return translate


def measure(engine: Engine, calls: list[list[str]], beam: int, batch: int, runs: int) -> tuple[float, int]:
    """The median seconds for a call, after a warm-up, and the characters that all the calls gave."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        results = [engine(texts, beam, batch) for texts in calls]
        times.append((time.perf_counter() - start) / len(calls))
    return statistics.median(times[1:]), sum(len(text) for texts in results for text in texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the random models")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["base", "448"])
    parser.add_argument("--engines", nargs="*", default=["weft", "transformers", "ctranslate2"])
    parser.add_argument("--device", default="cuda", help="for the peers")
    parser.add_argument("--sentences", type=int, default=5000)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=BATCH_SIZES, help="each peer gets its best")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    texts = random.Random(0).choices(sentences(), k=arguments.sentences)
    cases = {
        "one sentence": ([[text] for text in texts[:8]], 1, [1]),
        "32 sentences, beam 4": ([texts[:32]], 4, [32]),
        f"{len(texts):,} sentences": ([texts], 1, arguments.batch_sizes),
    }
    makers = {
        "weft": weft_engine,
        "transformers": functools.partial(transformers_engine, device=arguments.device),
        "ctranslate2": functools.partial(ctranslate2_engine, device=arguments.device),
    }
    names = [name for name in arguments.engines if importlib.util.find_spec(name)]
    print("| shape | case | engine | ms | batch | characters | times weft's |\n|---|---|---|---:|---:|---:|---:|")
    for shape in arguments.shapes:
        folder = arguments.folder / f"marian-{shape}"
        if not folder.exists():
            write_model(shape, folder)
        own: dict[str, float] = {}
        for name in names:
            engine = makers[name](folder)
            for case, (calls, beam, batches) in cases.items():
                tried = [0] if name == "weft" else batches
                seconds, characters, batch = min((*measure(engine, calls, beam, b, arguments.runs), b) for b in tried)
                ratio = seconds / own.setdefault(case, seconds)
                row = [shape, case, name, f"{1000 * seconds:.2f}", batch or "", characters, f"{ratio:.2f}"]
                print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
