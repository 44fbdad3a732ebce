"""Times translation in weft, in Transformers and, if it is installed, in CTranslate2: text in, text out."""

import argparse
import functools
import importlib.util
import itertools
import json
import random
import statistics
import time
from collections.abc import Callable, Iterable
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


def split(folder: Path) -> Callable[[list[str]], list[list[str]]]:
    """Both peers get SentencePiece itself, which is far quicker than Transformers' tokenizer for Marian."""
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))
    return lambda texts: [
        [*tokens, "</s>"] for tokens in pieces.encode(texts, out_type=str, num_threads=1 + len(texts) // 400)
    ]


def join(tokens: Iterable[str]) -> str:
    return "".join(tokens).replace("▁", " ").strip()


def transformers_engine(folder: Path, device: str) -> Engine:
    torch.backends.cuda.enable_cudnn_sdp(False)  # It makes a new plan for every shape.
    model = transformers.MarianMTModel.from_pretrained(folder, dtype=torch.float16).to(device)
    ids, pad, encode = json.loads((folder / "vocab.json").read_text()), model.config.pad_token_id, split(folder)
    spellings = ["" if token.startswith("<") else token for token in ids]

    def translate(texts: list[str], beam: int, batch: int) -> list[str]:
        results = []
        for group in itertools.batched(sorted(encode(texts), key=len), batch):  # Sorted, for little padding.
            rows = [
                [ids.get(token, 1) for token in tokens] + [pad] * (len(group[-1]) - len(tokens)) for tokens in group
            ]
            sources = torch.tensor(rows, device=device)
            targets = model.generate(input_ids=sources, attention_mask=sources != pad, num_beams=beam)
            results += [join(map(spellings.__getitem__, row)) for row in targets.tolist()]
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
    encode = split(folder)

    def translate(texts: list[str], beam: int, batch: int) -> list[str]:
        results = model.translate_batch(encode(texts), beam_size=beam, max_batch_size=batch, max_decoding_length=511)
        return [join(result.hypotheses[0]) for result in results]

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
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]

    texts = random.Random(0).choices(sentences(), k=arguments.sentences)
    cases = {
        "one sentence": ([[text] for text in texts[:8]], 1, [1]),
        "32 sentences, beam 4": ([texts[:32]], 4, [32]),
        f"{len(texts):,} sentences": ([texts], 1, arguments.batch_sizes),
    }
    makers: dict[str, Callable[[Path], Engine]] = {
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
