"""Times `weft serve` and llama-server over HTTP, with streaming clients, on the same random model files."""

import argparse
import asyncio
import contextlib
import json
import math
import os
import random
import re
import socket
import statistics
import string
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.model_files import model_files
from bench.process import Command, ProgramError, json_lines
from bench.suites import GENERATED, Model

type Body = dict[str, Any]
type Ready = Callable[[], int]  # Waits for a server, and gives its port.

HOST = "127.0.0.1"
CLIENTS = 32
CONTEXT = 2048
PROMPT_LENGTHS = [16, 32, 64, 96, 128, 256, 512, 1024]
START_SECONDS = 180
PLAIN = {"WEFT_NO_SPECULATION": "1"}  # A random model repeats itself, which would flatter it.
# llama-server fails a reply that is not UTF-8, so it is kept from the random model's tokens of one byte.
PEER_SETTINGS = {"logit_bias": dict.fromkeys(range(256), -100)}
# A random model never ends a string, so the reply is about half structure and half free text.
FIELDS = {
    "id": {"type": "integer", "minimum": 1, "maximum": 999},
    "kind": {"enum": ["book", "film", "song"]},
    "tags": {"type": "array", "items": {"type": "boolean"}, "minItems": 3, "maxItems": 3},
    "summary": {"type": "string"},
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}
ONE, MANY = "tokens a second, 1 client", f"tokens a second, {CLIENTS} clients"
FIRST_TOKEN = f"ms to the first token, 99th percentile, {CLIENTS} clients"


@dataclass
class Timing:
    sent: float
    first: float
    last: float
    tokens: int


async def _stream(port: int, body: Body) -> Timing:
    """Parses only the usage, so that one Python process can keep up with the server."""
    payload = json.dumps(body | {"stream": True, "stream_options": {"include_usage": True}}).encode()
    head = f"POST /v1/completions HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nConnection: close\r\n"
    sent, first, received = time.perf_counter(), 0.0, bytearray()
    reader, writer = await asyncio.open_connection(HOST, port)
    writer.write(f"{head}Content-Length: {len(payload)}\r\n\r\n".encode() + payload)
    while b"[DONE]" not in received[-32:] and (part := await reader.read(1 << 16)):
        received += part
        if not first and b"data: " in received:
            first = time.perf_counter()
    last = time.perf_counter()
    writer.close()
    if not (usage := re.search(rb'"completion_tokens": ?(\d+)', received)):
        raise ProgramError(f"a request failed: {bytes(received[-300:])!r}")
    return Timing(sent, first, last, int(usage[1]))


def _run(port: int, bodies: list[Body], clients: int) -> list[Timing]:
    """Each client sends its next request when its last has ended."""
    remaining, timings = iter(bodies), []

    async def client() -> None:
        for body in remaining:
            timings.append(await _stream(port, body))

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(together())
    return timings


def _mixed(count: int, tokens: int, rng: random.Random) -> list[Body]:
    """Each word of a prompt is one token, and no two prompts start alike."""
    lengths = [PROMPT_LENGTHS[index % len(PROMPT_LENGTHS)] for index in range(count)]
    rng.shuffle(lengths)
    prompts = ("".join(" " + "".join(rng.choices(string.ascii_lowercase, k=3)) for _ in range(n)) for n in lengths)
    return [{"prompt": prompt, "max_tokens": tokens, "temperature": 0, "ignore_eos": True} for prompt in prompts]


def _rate(timings: list[Timing]) -> float:
    return sum(t.tokens for t in timings) / (max(t.last for t in timings) - min(t.sent for t in timings))


def _under_load(port: int, rounds: int, tokens: int, **settings: object) -> Iterator[tuple[str, float]]:
    rng = random.Random(1)

    def run(requests: int, length: int, clients: int) -> list[Timing]:
        return _run(port, [body | settings for body in _mixed(requests, length, rng)], clients)

    # Replies that end one by one take a server through every size of batch.
    _run(port, [body | settings | {"max_tokens": 8 + i} for i, body in enumerate(_mixed(CLIENTS, 0, rng))], CLIENTS)
    run(len(PROMPT_LENGTHS), 4, 1)
    timings = run(rounds * CLIENTS, tokens, CLIENTS)
    waits = sorted(t.first - t.sent for t in timings)
    yield MANY, _rate(timings)
    yield FIRST_TOKEN, 1000 * waits[math.ceil(0.99 * len(waits)) - 1]
    yield ONE, _rate(run(len(PROMPT_LENGTHS), tokens, 1))


def _decode_rate(port: int, tokens: int, **settings: object) -> float:
    timings = _run(port, [{"prompt": " a", "max_tokens": tokens, "temperature": 0, **settings}] * 4, 1)
    return statistics.median((t.tokens - 1) / (t.last - t.first) for t in timings[1:])


def _is_ready(port: int, path: str, sign: bytes) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{HOST}:{port}{path}") as answer:
            return sign in answer.read()
    except OSError:
        return False


@contextlib.contextmanager
def _serving(command: Command, path: str, sign: bytes) -> Iterator[Ready]:
    """The server is ready once the page at `path` has the sign."""
    with socket.create_server((HOST, 0)) as spare:
        port: int = spare.getsockname()[1]
    arguments = [*map(str, command), "--host", HOST, "--port", str(port)]
    deadline = time.monotonic() + START_SECONDS

    def ready() -> int:
        while not _is_ready(port, path, sign):
            if process.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise ProgramError(f"{arguments[0]} did not start: {log.read()[-500:].decode(errors='replace')}")
            time.sleep(0.05)
        return port

    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(arguments, stdout=log, stderr=log, env=os.environ | PLAIN) as process,
    ):
        try:
            yield ready
        finally:
            process.kill()


def weft_server(weft: Path, file: Path) -> contextlib.AbstractContextManager[Ready]:
    return _serving([weft, "serve", file, "--parallel", CLIENTS, "--context", CONTEXT], "/metrics", b"weft_compiling 0")


def llama_server(server: Path, file: Path) -> contextlib.AbstractContextManager[Ready]:
    """No two prompts start alike, so it is spared the saving of each to host memory."""
    command = [server, "-m", file, "-ngl", 99, "-fa", 1, "-np", CLIENTS, "-c", CLIENTS * CONTEXT, "--cache-ram", 0]
    return _serving([*command, "--fit", "off", "--threads-http", 2 * CLIENTS], "/health", b"ok")


def _measure_decoding(port: int, tokens: int, bench_rate: float) -> None:
    plain = _decode_rate(port, tokens, ignore_eos=True)
    print(f"decoding, 1 client: {plain:.0f}, {plain / bench_rate:.2f}x weft bench", flush=True)
    held = _decode_rate(port, tokens, response_format={"type": "json_schema", "json_schema": {"schema": SCHEMA}})
    print(f"decoding with a JSON schema: {held:.0f}, {held / plain:.2f}x without", flush=True)


def _measure(weft: Path, peer: Path | None, file: Path, rounds: int, tokens: int) -> None:
    """The servers start side by side. Each is then timed while the other is idle."""
    [bench] = json_lines([weft, "bench", file, "--prompt", 0, "--gen", tokens, "--json"], PLAIN)
    with (
        weft_server(weft, file) as ready,
        llama_server(peer, file) if peer else contextlib.nullcontext() as peer_ready,
    ):
        port, peer_port = ready(), peer_ready() if peer_ready else None
        _measure_decoding(port, tokens, bench["decode_tps"])
        figures = {}
        for name, value in _under_load(port, rounds, tokens):
            figures[name] = value
            print(f"{name}: weft {value:.0f}", flush=True)
        for name, value in _under_load(peer_port, rounds, tokens, **PEER_SETTINGS) if peer_port else ():
            print(f"{name}: llama-server {value:.0f}, weft {figures[name] / value:.2f}x that", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", default=["llama-3.2-1b:q4_k_m", "llama-3.1-8b:q4_k_m"], help="SHAPE:MIX")
    parser.add_argument("--weft", type=Path, default=os.environ.get("WEFT_BIN", "build/bin"), help="its bin folder")
    parser.add_argument(
        "--llama-cpp", type=Path, help="the bin folder of a Vulkan build; without it only weft is timed"
    )
    parser.add_argument("--rounds", type=int, default=4, help=f"requests from each of the {CLIENTS} clients")
    parser.add_argument("--tokens", type=int, default=GENERATED, help="in each reply")
    parser.add_argument("--keep-models", type=Path, metavar="FOLDER", help="keep the model files here, and reuse them")
    arguments = parser.parse_args()
    for model, file in model_files([Model(*name.split(":")) for name in arguments.model], arguments.keep_models):
        print(f"## {model}", flush=True)
        peer = arguments.llama_cpp and arguments.llama_cpp / "llama-server"
        _measure(arguments.weft / "weft", peer, file, arguments.rounds, arguments.tokens)


if __name__ == "__main__":
    main()
