"""`weft serve` answers OpenAI's clients as their specification says."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import jsonschema
import numpy as np
import openai
import pydantic
import pytest
import torch

from support.command_line import EVERY_SWITCH, TIMEOUT_SECONDS
from support.corpus import english_text
from support.real_models import CHAT_MODEL, local_path
from support.server import CHAT, Server, user
from support.tiny_rwkv import TinyRwkv
from weft import load

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")  # OpenAI's view of completions.
long = pytest.mark.long
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 6},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "pets": {"type": "array", "items": {"enum": ["cat", "dog"]}, "maxItems": 2},
    },
    "required": ["name", "age"],
    "additionalProperties": False,
}
FORMAT = {"type": "json_schema", "json_schema": {"name": "person", "schema": SCHEMA, "strict": True}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in ("greet", "hire")]
NEAR_TIE = 0.1


@pytest.fixture(scope="module")
def server(llama):
    with Server(llama.safetensors, "--context", 700, "--parallel", 4, "--name", "tiny") as running:
        yield running


def _text(completion):
    return completion.choices[0].message.content


def test_chat_is_what_weft_run_gives(server, weft, llama):
    expected = weft.greedy(llama.safetensors, "Hello\nthere", 8, "--system", "Be brief.")
    parts = [{"type": "text", "text": text} for text in ("Hello", "there")]
    messages = [{"role": "developer", "content": "Be brief."}, *user(parts)]
    reply = server.chat(messages, max_tokens=None, max_completion_tokens=8)
    assert (_text(reply), reply.choices[0].finish_reason, reply.model) == (expected["text"], "length", "tiny")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (len(expected["prompt_ids"]), 8)
    assert [model.id for model in server.client.models.list()] == [server.client.models.retrieve("tiny").id]
    assert json.loads(server.call("/models/tiny").text)["id"] == "tiny"


@pytest.mark.parametrize("usage", [False, True])
def test_a_stream_is_framed_as_clients_expect(server, usage):
    request = {"messages": user("Hi"), "temperature": 0, "max_tokens": 8, "stream_options": {"include_usage": usage}}
    answer = server.call(CHAT, request | {"stream": True})
    assert answer.headers["Content-Type"] == "text/event-stream"
    *events, done, end = answer.text.split("\n\n")
    assert (done, end) == ("data: [DONE]", "")
    chunks = [json.loads(re.fullmatch("data: ([^\n]*)", event)[1]) for event in events]
    assert len({chunk["id"] for chunk in chunks}) == 1
    if usage:
        last = chunks.pop()
        assert (last["choices"], last["usage"]["completion_tokens"]) == ([], 8)
    choices = [chunk["choices"][0] for chunk in chunks]
    assert choices[0]["delta"]["role"] == "assistant"
    assert [choice["finish_reason"] for choice in choices] == [None] * (len(choices) - 1) + ["length"]
    assert "".join(choice["delta"].get("content", "") for choice in choices) == _text(server.chat("Hi"))


def test_stops_and_cut_characters_stream_as_they_end_up(server):
    sampled = {"temperature": 2, "seed": 5, "max_tokens": 24, "extra_body": {"ignore_eos": True}}
    whole = _text(server.chat("Hi", **sampled))
    for stop in (whole[9:16], whole[-3:] + "never"):
        chunks = list(server.chat("Hi", stop=stop, stream=True, **sampled))
        plain = server.chat("Hi", stop=[stop], **sampled).choices[0]
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.partition(stop)[0]
        assert plain.message.content == whole.partition(stop)[0]
        assert plain.finish_reason == chunks[-1].choices[0].finish_reason == ("stop" if stop in whole else "length")


def test_a_seed_repeats_choices_that_differ(server):
    first, second = (server.chat("Hi", n=2, seed=1, temperature=1) for _ in range(2))
    assert first.choices == second.choices
    assert [choice.index for choice in first.choices] == [0, 1]
    assert first.choices[0].message != first.choices[1].message
    assert first.usage.completion_tokens == 16


def test_logprobs_biases_and_penalties_follow_transformers(server, llama):
    ids, liked = llama.ids(8), llama.tokenizer.convert_tokens_to_ids("e")
    steering = {"logit_bias": {liked: 12}, "presence_penalty": 1, "frequency_penalty": 2}
    reply = server.client.completions.create(
        model="any", prompt=ids, temperature=0, max_tokens=10, logprobs=3, **steering
    )
    scores, text = reply.choices[0].logprobs, []
    for chosen, top in zip(scores.token_logprobs, scores.top_logprobs, strict=True):
        expected = llama.model(torch.tensor([ids + text])).logits[0, -1].log_softmax(0)
        counts = torch.bincount(torch.tensor(text, dtype=int), minlength=len(expected))
        steered = expected - counts.clamp(max=1) - 2 * counts
        steered[liked] += 12
        text.append(int(steered.argmax()))
        assert chosen == pytest.approx(float(expected[text[-1]]), abs=0.05)
        assert max(top.values()) == pytest.approx(float(expected.max()), abs=0.05)
    assert 0 < text.count(liked) < 10
    assert reply.choices[0].text == llama.tokenizer.decode(text)


def test_chat_logprobs_spell_the_reply(server):
    choice = server.chat("Hi", logprobs=True, top_logprobs=2).choices[0]
    tokens = choice.logprobs.content
    assert bytes(byte for token in tokens for byte in token.bytes).decode(errors="replace") == choice.message.content
    assert all(token.top_logprobs[0].logprob == token.logprob >= token.top_logprobs[1].logprob for token in tokens)
    chunks = server.chat("Hi", logprobs=True, top_logprobs=2, stream=True)
    streamed = [token for chunk in chunks if chunk.choices[0].logprobs for token in chunk.choices[0].logprobs.content]
    assert [token.bytes for token in streamed] == [token.bytes for token in tokens]


def test_completions_of_several_prompts(server, weft, llama):
    prompts, options = ["The", "A b"], {"model": "any", "temperature": 0, "echo": True}
    reply = server.client.completions.create(prompt=prompts, **options)
    assert reply.choices[0].text == "The" + weft.greedy(llama.safetensors, "The", 16, "--raw")["text"]
    assert reply.usage.completion_tokens == 32
    # The client's type for these chunks wrongly demands a finish_reason in each.
    events = server.call("/v1/completions", options | {"prompt": prompts, "stream": True}).text.split("\n\n")[:-2]
    choices = [json.loads(event.removeprefix("data: "))["choices"][0] for event in events]
    assert "".join(choice["text"] for choice in choices if choice["index"] == 1) == reply.choices[1].text


def test_responses(server):
    options = {"model": "any", "input": "Hi", "instructions": "Be brief.", "temperature": 0, "max_output_tokens": 8}
    response = server.client.responses.create(**options)
    assert response.output_text == _text(server.chat([{"role": "system", "content": "Be brief."}, *user("Hi")]))
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    events = list(server.client.responses.create(stream=True, top_logprobs=1, **options))
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert list(dict.fromkeys(event.type.removeprefix("response.") for event in events)) == [
        *("created", "in_progress", "output_item.added", "content_part.added", "output_text.delta"),
        *("output_text.done", "content_part.done", "output_item.done", "incomplete"),
    ]
    assert "".join(event.delta for event in events if event.type.endswith("delta")) == response.output_text
    assert len(events[-1].response.output[0].content[0].logprobs) == events[-1].response.usage.output_tokens == 8


def test_the_clients_parse_structured_replies(server):
    class Pet(pydantic.BaseModel):
        kind: Literal["cat", "dog"]

    class Home(pydantic.BaseModel):
        pet: Pet | None

    assert (
        server.client.chat.completions.parse(model="any", messages=user("Hi"), response_format=Home)
        .choices[0]
        .message.parsed
    )
    with server.client.responses.stream(model="any", input="Hi", text_format=Home) as stream:
        assert isinstance(stream.get_final_response().output_parsed, Home)
    assert re.fullmatch(r" \d{3}-é", _text(server.chat("Hi", max_tokens=20, extra_body={"regex": r" [0-9]{3}-é"})))
    assert _text(server.chat("Hi", extra_body={"grammar": 'start: "yes" | "no"'})) in ("yes", "no")
    for any_object in ({"type": "json_object"}, {"type": "json_schema", "json_schema": {"name": "a"}}):
        assert _text(server.chat("Hi", response_format=any_object)).startswith("{")


def _check_structured(server, count):
    finished = 0
    for seed in range(count // 4):
        for choice in server.chat(
            "Describe a person.", n=4, seed=seed, temperature=1.5, max_tokens=80, response_format=FORMAT
        ).choices:
            if choice.finish_reason != "length":
                jsonschema.validate(json.loads(choice.message.content), SCHEMA)
                finished += 1
    assert finished >= count // 4


@pytest.mark.parametrize("count", [8, pytest.param(200, marks=long)])
def test_sampled_structured_replies_validate(server, count):
    _check_structured(server, count)


def test_grammars_in_weft_run_and_python(weft, llama, tmp_path):
    file = tmp_path / "schema.json"
    file.write_text(json.dumps(SCHEMA, indent=2), encoding="utf-8-sig", newline="\r\n")
    reply = weft.greedy(llama.safetensors, "Hi", 400, "--json-schema", file)
    jsonschema.validate(json.loads(reply["text"]), SCHEMA)
    model = load(llama.safetensors)
    assert model.generate("Hi", temperature=0, json_schema=SCHEMA) == reply["text"]
    assert re.fullmatch("[ab]{5}", model.generate("Hi", temperature=1, regex="[ab]{5}"))
    file.write_text('{"type": "text"}')
    assert "JSON schema" in weft.error("run", llama.safetensors, "Hi", "--json-schema", file)


def test_tool_calls_and_their_results(server):
    options = {"tools": TOOLS, "tool_choice": {"type": "function", "function": {"name": "hire"}}, "max_tokens": 150}
    choice = server.chat("Hi", **options).choices[0]
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content, call.function.name) == ("tool_calls", None, "hire")
    jsonschema.validate(json.loads(call.function.arguments), SCHEMA)

    with server.client.chat.completions.stream(model="any", messages=user("Hi"), temperature=0, **options) as stream:
        [streamed] = stream.get_final_completion().choices[0].message.tool_calls
    assert streamed.function.arguments == call.function.arguments
    assert streamed.id != call.id

    flat = [{"type": "function", **tool["function"]} for tool in TOOLS]
    settings = {"model": "any", "tools": flat, "temperature": 0}
    with server.client.responses.stream(
        input="Hi", tool_choice={"type": "function", "name": "hire"}, **settings
    ) as stream:
        [item] = stream.get_final_response().output
    assert item.arguments == call.function.arguments

    reply = server.chat(
        [*user("Hi"), choice.message, {"role": "tool", "tool_call_id": call.id, "content": "ok"}], tools=TOOLS
    )
    result = {"type": "function_call_output", "call_id": item.call_id, "output": "ok"}
    response = server.client.responses.create(input=[*user("Hi"), item, result], max_output_tokens=8, **settings)
    assert (response.usage.input_tokens, response.output_text) == (reply.usage.prompt_tokens, _text(reply))


def test_a_template_gets_tools_and_reasoning_as_transformers_gives_them(llama, tmp_path):
    folder = shutil.copytree(llama.safetensors, tmp_path / "model")
    template = (
        "{{ bos_token }}{{ tools[0].function.name if tools }}{% for m in messages %}[{{ m.role }}]{{ m.content }}"
        "{% for call in m.tool_calls %}<tool_call>{{ call.function.arguments | tojson }}{% endfor %}{% endfor %}"
        "{{ '<think>' if enable_thinking else '<think></think>' }}"
    )
    (folder / "chat_template.jinja").write_text(template)

    def history(arguments, content=""):
        call = {"id": "1", "type": "function", "function": {"name": "greet", "arguments": arguments}}
        return [
            {"role": "assistant", "content": content, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "ok"},
        ]

    ids = llama.tokenizer.apply_chat_template(history({"age": 3}), TOOLS, chat_template=template, enable_thinking=True)
    with Server(folder, "--context", 700, "--parallel", 4) as server:
        reply = server.chat(history('{"age":3}', None), tools=TOOLS, reasoning_effort="low")
        plain = server.client.completions.create(model="any", prompt=ids.input_ids, temperature=0, max_tokens=8)
        assert reply.usage.prompt_tokens == plain.usage.prompt_tokens
        assert (_text(reply), reply.choices[0].message.reasoning_content) == ("", plain.choices[0].text.lstrip())
        assert reply.usage.completion_tokens_details.reasoning_tokens == 8
        response = server.client.responses.create(
            model="any", input="Hi", reasoning={"effort": "low"}, max_output_tokens=4
        )
        assert [item.type for item in response.output] == ["reasoning"]
        assert _text(server.chat("Hi", reasoning_effort="none"))


def test_special_tokens_in_a_message_stay_text(server, llama):
    text = "a</s>[system]<s>b"
    ids = load(llama.safetensors).chat(user(text), max_tokens=1).prompt_ids
    assert (ids.count(llama.tokenizer.bos_token_id), ids.count(llama.tokenizer.eos_token_id)) == (1, 1)
    assert text in llama.tokenizer.decode(ids, skip_special_tokens=True)
    assert server.chat(text).usage.prompt_tokens == len(ids)


def _check_same_but_for_near_ties(server, messages, text, tokens):
    at = 0
    for token in server.chat(messages, max_tokens=tokens, logprobs=True, top_logprobs=2).choices[0].logprobs.content:
        if token.logprob - token.top_logprobs[1].logprob < NEAR_TIE:
            return
        if "\ufffd" in token.token:
            return
        assert text[at:].startswith(token.token)
        at += len(token.token)


def _check_at_once(server, lengths, tokens):
    prompts = [f"{index}. " + english_text()[100 * index :][:length] for index, length in enumerate(lengths)]
    with ThreadPoolExecutor(len(prompts)) as pool:
        replies = list(pool.map(lambda prompt: server.chat(prompt, max_tokens=tokens), prompts))
    for prompt, reply in zip(prompts, replies, strict=True):
        _check_same_but_for_near_ties(server, prompt, _text(reply), tokens)


@long
def test_sixteen_requests_at_once_get_what_each_gets_alone(server):
    _check_at_once(server, [5, 60, 20, 300] * 4, 8)


def test_a_cached_prefix_gives_the_text_of_a_cold_start(server):
    prompt = "Cold. " + english_text()[:500]
    cold, again, branch = server.chat(prompt), server.chat(prompt), server.chat(prompt[:-40] + "?")
    assert cold.usage.prompt_tokens_details.cached_tokens < 10
    assert again.usage.prompt_tokens == cold.usage.prompt_tokens
    assert min(reply.usage.prompt_tokens_details.cached_tokens for reply in (again, branch)) >= 128
    _check_same_but_for_near_ties(server, prompt, _text(again), 8)
    _check_same_but_for_near_ties(server, prompt, _text(cold), 8)


def test_a_full_context(server):
    with pytest.raises(openai.BadRequestError, match=r"700 tokens.* of 700") as caught:
        server.client.completions.create(model="any", prompt=[5] * 700, stream=True)
    assert caught.value.code == "context_length_exceeded"
    reply = server.client.completions.create(model="any", prompt=[5] * 697, extra_body={"ignore_eos": True})
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("length", 700)


@long
@pytest.mark.parametrize(
    ("family", "disable"), [("llama3.1", EVERY_SWITCH), ("gemma3", ""), ("qwen3.5", ""), ("lfm2", "")]
)
def test_other_caches_and_devices_under_pressure(tiny, family, disable):
    with Server(tiny(family).safetensors, "--cache-tokens", 512, "--parallel", 4, disable=disable) as server:
        _check_at_once(server, [5, 60, 350, 300] * 2, 80)
        _check_structured(server, 4)


@long
def test_rwkv(tmp_path):
    file, prompt = TinyRwkv("7", tmp_path, 2).pth, english_text()[:600]
    expected = load(file).chat(user(prompt), temperature=0, max_tokens=8)
    with Server(file, "--parallel", 4) as server:
        replies = server.chat(prompt, n=3)
        assert [choice.message.content for choice in replies.choices] == [expected] * 3
        assert server.chat(prompt).usage.prompt_tokens_details.cached_tokens >= len(expected.prompt_ids) - 8
        _check_structured(server, 4)


def _call_from_javascript(server):
    script = Path(__file__).with_name("openai_client.cjs")
    prefix = Path(os.environ["WEFT_NODE"])
    command, variables = [prefix / "bin/node", script, f"{server.url}/v1"], {"NODE_PATH": prefix / "lib/node_modules"}
    result = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.node
def test_the_javascript_client(server):
    assert _call_from_javascript(server)["text"] == _text(server.chat("What is the capital of France?"))


@long
@pytest.mark.real_model
@pytest.mark.parametrize("source", [CHAT_MODEL], scope="class")
class TestRealModel:
    @pytest.fixture(scope="class")
    def server(self, source):
        with Server(local_path(source), "--context", 2048, "--parallel", 16) as running:
            yield running

    def test_python_client(self, server):
        assert "Paris" in _text(server.chat("What is the capital of France?"))

    @pytest.mark.node
    def test_javascript_client(self, server):
        assert "Paris" in _call_from_javascript(server)["text"]

    def test_a_tool_is_called_and_its_result_is_read(self, server):
        parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
        tools = [{"type": "function", "function": {"name": "weather", "parameters": parameters}}]
        options = {"tools": tools, "parallel_tool_calls": False, "max_tokens": 60}
        messages = user("What is the weather in Paris?")
        message = server.chat(messages, tool_choice="required", **options).choices[0].message
        [call] = message.tool_calls
        assert (call.function.name, json.loads(call.function.arguments)["city"]) == ("weather", "Paris")
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": "It is 23 degrees in Paris."}]
        assert "23" in _text(server.chat([*messages, *user("How many degrees is it?")], max_tokens=24))

    def test_sixteen_at_once(self, server):
        _check_at_once(server, [5, 60, 1500, 300] * 4, 32)

    def test_200_structured_replies(self, server):
        _check_structured(server, 200)


@pytest.mark.hub
@pytest.mark.real_model
def test_embeddings():
    from sentence_transformers import SentenceTransformer

    name, texts = "sentence-transformers/all-MiniLM-L6-v2", ["A cat sat.", "Naïve café"]
    reference = SentenceTransformer(name, device="cpu")
    with Server(name) as server:
        floats = server.client.embeddings.create(model="any", input=texts, encoding_format="float")
        np.testing.assert_allclose([item.embedding for item in floats.data], reference.encode(texts), atol=5e-3)
        assert floats.usage.total_tokens == sum(map(len, reference.tokenizer(texts).input_ids))
        # By default the client asks for base64, which it decodes after any check of types.
        with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none") as client:
            packed = client.embeddings.create(model="any", input=texts, dimensions=384)
        assert np.array_equal(*(np.float32([item.embedding for item in reply.data]) for reply in (packed, floats)))
        assert "384" in server.refusal(400, "/v1/embeddings", {"input": "a", "dimensions": 8})
        assert "context of 256" in server.refusal(400, "/v1/embeddings", {"input": "a " * 300})
        assert "must be text" in server.refusal(400, "/v1/embeddings", {"input": [[1, 2]]})
        assert "/v1/embeddings" in server.refusal(400, CHAT, {"messages": user("Hi")})


@pytest.mark.parametrize("family", ["marian", *(pytest.param(name, marks=long) for name in ("nllb", "t5", "madlad"))])
def test_libretranslate(weft, translator, family):
    folder = translator(family).folder
    with Server(folder, key="secret") as server:
        languages = json.loads(server.call("/languages").text)
        assert all(language["name"] for language in languages)
        assert {target for language in languages for target in language["targets"]} <= {
            entry["code"] for entry in languages
        }
        target = next(language for language in languages if language["code"] == "en")["targets"][0]
        expected = weft.call("translate", folder, "--from", "en", "--to", target, stdin="Hello there").stdout

        def post(body, status=200):
            answer = server.call("/translate", body, {"Content-Type": "application/x-www-form-urlencoded"})
            assert answer.status == status, answer.text
            return json.loads(answer.text)

        request = {"q": "Hello there", "source": "en", "target": target, "api_key": "secret"}
        assert (
            post(request)
            == post(f"q=Hello+there&source=en&target={target}&api_key=secret")
            == {"translatedText": expected}
        )
        assert post(request | {"q": ["Hello there", ""]}) == {"translatedText": [expected, ""]}
        assert post(request | {"q": "<p>Hello there</p>", "format": "html"})["translatedText"].startswith("<p>")
        assert "its languages are" in post(request | {"target": "klingon"}, 400)["error"]
        assert "key" in post(request | {"api_key": ""}, 403)["error"]
        if family == "marian":
            assert post(request | {"source": "auto"})["detectedLanguage"]["language"] == "en"
        if family == "nllb":
            assert "auto" in post(request | {"source": "auto"}, 400)["error"]
