"""Runs `weft serve` on a free port of the loopback address, and calls it."""

import http.client
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

import openai

from support.command_line import TIMEOUT_SECONDS, Weft

HOST = "127.0.0.1"
CHAT = "/v1/chat/completions"


def user(text):
    return [{"role": "user", "content": text}]


class Server:
    def __init__(self, model, *options, key=None, disable="", environment=()):
        weft = Weft()
        weft.disable(disable)
        weft.environment.pop("WEFT_API_KEY", None)
        weft.environment.update(environment)
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            weft.command("serve", model, "--port", 0, "--json", *options),
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=weft.environment | ({"WEFT_API_KEY": key} if key else {}),
        )
        line = self.process.stdout.readline()
        assert line, self.log()
        self.url = json.loads(line)["url"]
        self.port = int(self.url.rpartition(":")[2])
        # The client checks each answer against its types, which follow OpenAI's specification.
        self.client = openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key or "none", max_retries=0, _strict_response_validation=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.communicate()
        self._log.close()

    def log(self):
        return Path(self._log.name).read_text()

    def chat(self, messages, **options):
        options = {"temperature": 0, "max_tokens": 8} | options
        messages = user(messages) if isinstance(messages, str) else messages
        return self.client.chat.completions.create(model="any", messages=messages, **options)

    def send(self, path, body=None, headers=None, method=None):
        """Returns the connection, whose answer has yet to be read."""
        connection = http.client.HTTPConnection(HOST, self.port, timeout=TIMEOUT_SECONDS)
        payload = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, payload, headers or {})
        return connection

    def call(self, *arguments, **options):
        """The answer, with its body as strict UTF-8 in `text`."""
        connection = self.send(*arguments, **options)
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        connection.close()
        return answer

    def refusal(self, status, *arguments, **options):
        answer = self.call(*arguments, **options)
        assert answer.status == status, answer.text
        error = json.loads(answer.text)["error"]
        assert error.keys() == {"message", "type", "param", "code"}
        return error["message"]

    def metric(self, name):
        found = re.search(rf"^weft_{re.escape(name)} (\S+)$", self.call("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0

    def wait_for(self, **metrics):
        deadline = time.monotonic() + 120
        while (found := {name: self.metric(name) for name in metrics}) != metrics:
            assert time.monotonic() < deadline, found
            time.sleep(0.02)
