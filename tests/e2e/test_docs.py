"""The manual's examples run as they are written. Tiny random models lie under the names that they give."""

import functools
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import openai
import pyarrow as pa
import pytest
from pyarrow import parquet

import weft
from support.command_line import Weft
from support.corpus import english_text
from support.docs import ROOT, examples
from support.ray_cluster import run_on_ray
from support.server import HOST, Server, user
from support.tiny_embedders import tiny_embedder
from support.tiny_rwkv import TinyRwkv

long = pytest.mark.long
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 96  # A random model may never stop by itself.
SHORT_REPLIES = (
    f'weft() {{ if [ "$1" = run ]; then command weft "$@" --context {CONTEXT}; else command weft "$@"; fi; }}'
)
KERNEL = """
#include "helpers"
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(COUNT) fn main(@builtin(local_invocation_index) i: u32) { y[i] = twice(x[i]); }
"""


@pytest.fixture(scope="module")
def stand_ins(tiny, llama, translator, tmp_path_factory):
    """For each name, a function that makes the file."""

    def embedder():
        tiny_embedder(folder := tmp_path_factory.mktemp("embedder"))
        return folder / "model"

    rwkv = functools.cache(lambda: TinyRwkv("7", tmp_path_factory.mktemp("rwkv"), 2).pth)
    return {
        SMOLLM2: lambda: llama.safetensors,
        "MODEL": lambda: llama.gguf,
        "model.gguf": lambda: llama.gguf,
        "distilbert/distilgpt2": lambda: tiny("gpt2").safetensors,
        "sentence-transformers/all-MiniLM-L6-v2": functools.cache(embedder),
        "model.pth": rwkv,
        "RWKV-x070-World-2.9B-v3-20250211-ctx4096.pth": rwkv,
        "BlinkDL/rwkv-7-world:RWKV-x070-World-0.1B-v2.8-20241210-ctx4096.pth": rwkv,
        "Helsinki-NLP/opus-mt-en-de": lambda: translator("marian").folder,
        "google-t5/t5-small": lambda: translator("t5").folder,
        "facebook/nllb-200-distilled-600M": lambda: translator("nllb").folder,
        "facebook/bart-large-cnn": lambda: translator("bart").folder,
    }


@pytest.fixture
def with_files(stand_ins, tmp_path, monkeypatch):
    """Moves to a folder that has the files which an example names, and gives the example back."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def prepare(code):
        for name, make in stand_ins.items():
            if name in code:
                Path(name).parent.mkdir(exist_ok=True)
                Path(name).symlink_to(make())
                for vocabulary in make().parent.glob("rwkv_vocab*"):
                    shutil.copy(vocabulary, Path(name).parent)
        for name in re.findall(r"\w+\.txt", code):
            Path(name).write_text("The cat sat down.\nRates rose again.\n")
        Path("page.html").write_text("<p>The cat <b>sat</b> down.</p>")
        Path("wiki.test.raw").write_text(english_text()[:4000])
        return code

    return prepare


def _commands():
    """Each block's `weft` commands. Those that time a model are slow on a software adapter."""
    for page in ["README.md", *(f"docs/{name}.md" for name in ("cli", "performance", "rwkv", "translation"))]:
        for index, block in enumerate(examples(page, "sh")):
            lines = [line.removeprefix("scripts/") for line in block.splitlines()]
            if code := "\n".join(line for line in lines if re.search(r"(^|\| )weft (?!serve)", line)):
                slow = re.search("weft (bench|tune|perplexity)", code)
                yield pytest.param(code, id=f"{Path(page).stem}-{index}", marks=[long] if slow else [])


@pytest.mark.parametrize("code", list(_commands()))
def test_commands(with_files, code):
    environment = os.environ | {"PATH": f"{Weft().folder}:{os.environ['PATH']}"}
    if "weft tune" in code:
        environment["XDG_CACHE_HOME"] = str(Path.cwd())  # The user's tunings stay as they are.
    script = f"{SHORT_REPLIES}\n{with_files(code)}"
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], input=b"Hi", env=environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode()


def _given_names():
    """What the examples take as given."""
    random = weft.random.default_rng(0)
    ids = weft.asarray([1, 2])
    return {
        "source": KERNEL,
        "text": "fn twice(x: f32) -> f32 { return 2 * x; }",
        "w": random.normal(size=(8, 64)),
        "levels": np.linspace(-1, 1, 16),
        "table": weft.ones((4, 8)),
        "positions": weft.ones((4, 8)),
        "ids": ids,
        "places": ids,
        "scale": 2.0,
        "pages": ["<p>The cat <b>sat</b> down.</p>"],
        "weft": weft,
    }


@pytest.mark.parametrize("page", ["arrays", "models", "rwkv", "translation"])
def test_python(with_files, monkeypatch, page):
    monkeypatch.setattr(weft, "load", functools.partial(weft.load, context=CONTEXT))
    exec(with_files("".join(examples(f"docs/{page}.md", "python"))), _given_names())


def test_client_of_the_server(llama):
    with Server(llama.safetensors, "--context", CONTEXT) as server:
        names = {}
        exec(examples("docs/server.md", "python")[0].replace("http://127.0.0.1:8080", server.url), names)
        names["client"].close()
    assert names["reply"].choices[0].message.content


@pytest.mark.nginx
def test_balancer_outlives_a_replica(llama, tmp_path):
    options = llama.safetensors, "--context", CONTEXT, "--allow-host", "llm.example.com"
    with Server(*options) as first, Server(*options) as second, socket.create_server((HOST, 0)) as listener:
        ports = {"8080": listener.getsockname()[1], "8081": first.port, "8082": second.port}
        site = re.sub("808[012]", lambda port: str(ports[port[0]]), examples("docs/cluster.md", "nginx")[0])
        folders = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        settings = "daemon off; master_process off; user root; pid pid; events {}"  # Only root heeds `user`.
        (tmp_path / "nginx.conf").write_text(f"{settings} http {{ access_log off; {folders} {site} }}")
        command = [os.environ["WEFT_NGINX"], "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        # nginx takes over the listening socket that its variable names.
        nginx = subprocess.Popen(command, pass_fds=[listener.fileno()], env={"NGINX": f"{listener.fileno()};"})
        listener.close()
        client = openai.OpenAI(base_url=f"http://{HOST}:{ports['8080']}/v1", api_key="none", max_retries=0)

        def ask():
            request = {"model": "any", "messages": user("Hello"), "temperature": 0, "max_tokens": 8, "stream": True}
            chunks = client.chat.completions.create(**request, extra_headers={"Host": "llm.example.com"})
            return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)

        try:
            replies = [ask(), ask()]
            assert all(replica.metric("completion_tokens_total") for replica in (first, second))
            first.process.terminate()
            replies += [ask(), ask()]
        finally:
            nginx.kill()
            nginx.wait()
            client.close()
        assert set(replies) == {second.chat("Hello").choices[0].message.content}


def test_cpp_compiles():
    body = "".join(examples("docs/models.md", "cpp"))
    program = f"#include <weft/weft.h>\nint main() {{\n{body}}}"
    subprocess.run(
        ["clang++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"],
        input=program.encode(),
        check=True,
    )


@long
def test_ray(with_files, tmp_path):
    parquet.write_table(pa.table({"question": ["Who?", None, "Why?"]}), "questions.parquet")
    run_on_ray(with_files(examples("docs/cluster.md", "python")[0]), tmp_path)
    rows = parquet.read_table("answers").to_pylist()
    assert {row["question"]: len(row["embedding"] or []) for row in rows} == {"Who?": 96, None: 0, "Why?": 96}


def test_links_lead_to_files_and_headings():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
