"""`weft serve` refuses what it should, and outlasts clients that misbehave."""

import json
import random
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import safetensors.torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support.server import CHAT, Server, user

HELLO = {"messages": user("Hi"), "max_tokens": 4}
ENDLESS = {"messages": user("Hi"), "ignore_eos": True}
TOOL = {"type": "function", "function": {"name": "f"}}


@pytest.fixture(scope="module")
def server(llama):
    with Server(llama.safetensors, "--parallel", 1, "--queue", 1) as running:
        yield running


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "robot", "content": "a"}]}, "messages[0].role"),
        ({"messages": user([{"type": "image_url", "image_url": {"url": "picture.png"}}])}, "image_url"),
        ({"temperature": "hot"}, "temperature must be a number"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"n": 3}, "holds 2"),
        ({"top_logprobs": 2}, "needs logprobs"),
        ({"logit_bias": {"99999": 1}}, "vocabulary"),
        ({"mirostat": 2}, "mirostat is not supported"),
        ({"modalities": ["audio"]}, "modalities"),
        ({"reasoning_effort": "high"}, "does not reason"),
        ({"tool_choice": "required"}, "needs a tool"),
        ({"tools": [TOOL, TOOL]}, "two functions"),
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"regex": "("}, "regular expression"),
        ({"regex": "a" * 300_000}, "the most is"),
        ({"response_format": {"type": "json_schema", "json_schema": {"schema": {"$ref": "a.json"}}}}, "a.json"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_bad_parameters_are_named(server, change, words, stream):
    assert words in server.refusal(400, CHAT, HELLO | change | {"stream": stream})


def test_bad_bodies_and_paths(server):
    assert "not valid JSON" in server.refusal(400, CHAT, b'{"messages": "\xff\xfe"}')
    assert "JSON object" in server.refusal(400, CHAT, "[]")
    assert "nested" in server.refusal(400, CHAT, "[" * 100_000)
    assert "members" in server.refusal(400, CHAT, dict.fromkeys(map(str, range(2000))))
    assert "limit" in server.refusal(413, CHAT, "", {"Content-Length": str(2**30)})
    assert "limit" in server.refusal(413, CHAT, iter([b" " * (2**23 + 1)]))
    assert "stores nothing" in server.refusal(400, "/v1/responses", {"input": "a", "previous_response_id": "resp_1"})
    server.refusal(404, "/v1/absent", {})
    server.refusal(404, "/../CMakeLists.txt")
    server.refusal(405, CHAT)
    padded = json.dumps(HELLO) + " " * 20_000  # As `curl -d` sends it.
    assert server.call(CHAT, padded, {"Content-Type": "application/x-www-form-urlencoded"}).status == 200


NAMES = "role content type text name function tool_calls arguments id parameters properties schema json_schema $ref"
WORDS = st.sampled_from([*NAMES.split(), "user", "assistant", "tool", "object", "#", "", "é\0"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
FIELDS = """messages input prompt tools tool_choice response_format text stop logit_bias seed top_p top_k logprobs n
stream_options chat_template_kwargs reasoning instructions include regex grammar echo best_of metadata"""


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["chat/completions", "completions", "responses"]), st.sampled_from(FIELDS.split()), VALUES)
def test_no_value_makes_the_server_fail(server, path, field, value):
    base = {"completions": {"prompt": "a", "max_tokens": 1}, "responses": {"input": "a", "max_output_tokens": 1}}
    answer = server.call(f"/v1/{path}", base.get(path, HELLO | {"max_tokens": 1}) | {field: value})
    assert answer.status in (200, 400), answer.text


def test_other_sites_are_refused(server):
    assert "--allow-host" in server.refusal(403, CHAT, HELLO, {"Host": "other.example"})
    assert "--allow-host" in server.refusal(403, "/health", headers={"Host": "127.0.0.1.other.example"})
    for origin in ("http://other.example", "null", "http://localhost:1"):
        assert "--allow-origin" in server.refusal(403, CHAT, HELLO, {"Origin": origin})
    server.refusal(403, CHAT, headers={"Origin": "http://other.example"}, method="OPTIONS")
    own = server.call(CHAT, HELLO, {"Origin": server.url})
    assert (own.status, own.headers["Access-Control-Allow-Origin"]) == (200, None)


def test_a_key_and_listed_sites(llama):
    site = "https://app.example"
    with Server(llama.safetensors, "--allow-origin", site, "--allow-host", "llm.example", key="secret") as server:
        for headers in ({}, {"Authorization": "Bearer secre"}):
            for path, body in ((CHAT, HELLO), ("/v1/models", None), ("/metrics", None)):
                assert "key" in server.refusal(401, path, body, headers)
        assert server.client.models.list().data[0].id == "safetensors"
        assert server.call("/health", headers={"Host": "LLM.example:80"}).status == 200
        preflight = server.call(CHAT, headers={"Origin": site, "Access-Control-Request-Headers": "a"}, method="OPTIONS")
        assert [preflight.headers[f"Access-Control-Allow-{name}"] for name in ("Origin", "Headers")] == [site, "a"]
        server.refusal(403, "/health", headers={"Origin": "https://other.example"})


def test_a_server_that_cannot_start_says_why(weft, server):
    weft.environment.pop("WEFT_API_KEY", None)
    assert "--api-key" in weft.call("serve", "absent.gguf", "--host", "192.0.2.1", status=2).stderr
    assert f"port {server.port}" in weft.error("serve", "absent.gguf", "--port", server.port)


def test_the_page_has_all_its_files(server):
    page = server.call("/")
    assert page.headers["Content-Type"].startswith("text/html")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for file in (Path(__file__).parents[2] / "apps/chat").iterdir():
        assert server.call(f"/{file.name}").text == file.read_text()


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_and_clients_that_leave(server, stream):
    server.wait_for(queue_places=0)
    running = server.send(CHAT, ENDLESS | {"stream": stream})
    server.wait_for(sequences_running=1)
    waiting = server.send(CHAT, ENDLESS | {"stream": stream})
    server.wait_for(sequences_waiting=1)
    assert "full" in server.refusal(429, CHAT, HELLO)
    waiting.close()
    server.wait_for(sequences_waiting=0, sequences_running=1)
    running.close()
    server.wait_for(sequences_running=0, queue_places=0)
    assert server.chat("Hi").usage.completion_tokens == 8


def test_the_log_and_metrics_count_a_request_and_do_not_quote_it(server):
    counter = f'requests_total{{route="{CHAT}",status="200"}}'
    server.wait_for(queue_places=0)
    lines, requests, tokens = server.log().count(CHAT), server.metric(counter), server.metric("completion_tokens_total")
    server.chat("my password")
    server.call("/password?password")
    assert (server.metric(counter), server.metric("completion_tokens_total")) == (requests + 1, tokens + 8)
    [line] = [line for line in server.log().splitlines() if CHAT in line][lines:]
    assert re.fullmatch(rf"\S+Z 127.0.0.1 POST {CHAT} 200 ms=\d+ prompt=\d+ cached=\d+ completion=8 \S+", line)
    assert "password" not in server.log()


def test_sigterm_lets_requests_finish_and_a_second_ends_them(llama):
    with Server(llama.safetensors, "--drain", 1000, "--parallel", 2) as server:
        endless = server.send(CHAT, ENDLESS | {"stream": True})
        short = server.send(CHAT, ENDLESS | {"max_tokens": 100})
        server.wait_for(queue_places=2)
        server.process.send_signal(signal.SIGTERM)
        while server.call("/health").status == 200:
            time.sleep(0.01)
        assert "shutting down" in server.refusal(503, CHAT, HELLO)
        assert json.load(short.getresponse())["usage"]["completion_tokens"] == 100
        server.process.send_signal(signal.SIGTERM)
        *_, error, done = endless.getresponse().read().decode().strip().split("\n\n")
        assert "shutting down" in json.loads(error.removeprefix("data: "))["error"]["message"]
        assert (done, server.process.wait()) == ("data: [DONE]", 0)


def test_damaged_weights_fail_requests_and_not_the_server(llama, tmp_path):
    folder = shutil.copytree(llama.safetensors, tmp_path / "model")
    tensors = safetensors.torch.load_file(llama.safetensors / "model.safetensors")
    tensors["model.norm.weight"][:] = float("nan")
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    with Server(folder, "--parallel", 1) as server:
        assert "not finite" in server.refusal(500, CHAT, HELLO)
        assert "not finite" in server.call(CHAT, HELLO | {"stream": True}).text
        assert "event: response.failed" in server.call("/v1/responses", {"input": "Hi", "stream": True}).text


def _misbehave(server, seed):
    rng = random.Random(seed)
    words = " ".join(rng.choices(["the", "cat", "sat", "é"], k=rng.choice([1, 20, 90])))
    request = {"messages": user(words), "max_tokens": rng.randint(1, 70), "stream": rng.random() < 0.5}
    request |= rng.choice(
        [{}, {"regex": "[a-z ]+"}, {"logprobs": True, "top_logprobs": 2}, {"n": 2}, {"tools": [TOOL]}]
    )
    habit = rng.choice(["good", "bad", "leaves", "slow"])
    if habit == "bad":
        server.refusal(400, CHAT, json.dumps(request)[: rng.randint(1, 40)])
        return
    connection = server.send(CHAT, request)
    if habit == "leaves":
        time.sleep(rng.random() / 20)
    else:
        answer, body = connection.getresponse(), b""
        while part := answer.read(1000):
            body += part
            time.sleep(0.005 if habit == "slow" else 0)
        assert answer.status == 200, body
        assert b'"error"' not in body
        assert body.endswith(b"data: [DONE]\n\n" if request["stream"] else b"}")
    connection.close()


@pytest.mark.long
def test_a_soak_leaves_memory_flat(llama):
    requests = 150
    with Server(llama.safetensors, "--parallel", 4, "--cache-tokens", 768) as server, ThreadPoolExecutor(10) as pool:
        server.wait_for(compiling=0)
        memory = []
        for first in range(0, 4 * requests, requests):
            list(pool.map(lambda seed: _misbehave(server, seed), range(first, first + requests)))
            server.wait_for(queue_places=0, sequences_running=0, sequences_waiting=0)
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            memory.append((int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024, server.metric("gpu_bytes")))
        assert server.log().count(CHAT) >= 3 * requests
        (host_before, gpu_before), (host, gpu) = memory[-2:]
        assert host < 1.05 * host_before, memory
        assert gpu < 1.01 * gpu_before, memory
        assert server.call("/health").status == 200
