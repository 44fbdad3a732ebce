"""Calls the built programs as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

SWITCHES = ["f16", "subgroups", "dot4", "matrix", "immediates", "f64", "limits"]
EVERY_SWITCH = ",".join(SWITCHES)
TIMEOUT_SECONDS = 1200


class Weft:
    def __init__(self, scratch=None):
        self.folder = Path(os.environ.get("WEFT_BIN", Path(__file__).parents[3] / "build/bin")).resolve()
        self.scratch = scratch
        self.environment = os.environ | {"HF_HUB_OFFLINE": "1", "WEFT_DISABLE": ""}

    def disable(self, switches):
        self.environment["WEFT_DISABLE"] = switches

    def command(self, *arguments, program="weft"):
        return [str(self.folder / program), *map(str, arguments)]

    def call(self, *arguments, program="weft", stdin="", status=0):
        """Output is decoded strictly, so every call also checks that it is valid UTF-8."""
        command = self.command(*arguments, program=program)
        result = subprocess.run(
            command, input=stdin.encode(), capture_output=True, env=self.environment, timeout=TIMEOUT_SECONDS
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.call(*arguments, "--json", **options).stdout)

    def greedy(self, model, prompt, tokens, *options):
        return self.json("run", model, prompt, "--temperature", 0, "--max-tokens", tokens, *options)

    def error(self, *arguments, **options):
        """The one line with which a call fails. A notice of the software adapter may come before it."""
        result = self.call(*arguments, status=1, **options)
        *notices, line = result.stderr.splitlines()
        assert result.stdout == ""
        assert all("software" in notice for notice in notices), result.stderr
        return line

    def best_device(self):
        return self.json("devices")[0]

    def logits(self, model, ids, *options):
        ids_file, out = self.scratch / "ids.txt", self.scratch / "logits.f32"
        ids_file.write_text(" ".join(map(str, ids)))
        self.call(model, ids_file, out, *options, program="weft_dump_logits")
        return np.fromfile(out, np.float32).reshape(len(ids), -1)

    def tokenize(self, model, text):
        file = self.scratch / "text.txt"
        file.write_bytes(text.encode())
        return [int(word) for word in self.call(model, "--tokenize", file, program="weft_dump_logits").stdout.split()]
