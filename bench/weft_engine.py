"""Measures weft through its command line."""

from pathlib import Path

from bench.engine import CONTEXT, TEMPERATURE, TOP_P, Engine, Figures, comma_list
from bench.process import Command, json_lines
from bench.suites import Case


class Weft(Engine):
    def generate_command(self, model: Path, prompt: str, tokens: int) -> Command:
        return [
            *(self.binaries / "weft", "run", model, prompt, "--raw", "--max-tokens", tokens, "--context", CONTEXT),
            *("--temperature", TEMPERATURE, "--top-p", TOP_P, "--top-k", 0, "--min-p", 0, "--seed", 1),
        ]

    def rates(self, model: Path, sweep: list[Case]) -> Figures:
        disable = sweep[0].disable
        command = [
            *(self.binaries / "weft", "bench", model, "--runs", self.runs, "--json"),
            *("--prompt", comma_list(case.tokens for case in sweep if case.metric == "prefill")),
            *("--gen", comma_list(case.tokens for case in sweep if case.metric == "decode")),
            *("--depth", comma_list(case.depth for case in sweep)),
            *("--batch", comma_list(case.batch for case in sweep)),
        ]
        for line in json_lines(command, {"WEFT_DISABLE": disable}):
            depth = line["depth"] if line["depth"] > 1 else 0  # Even an empty context needs one token to start from.
            if line.get("prefill_tps"):
                yield Case("prefill", line["prompt"], depth, line["batch"], disable), line["prefill_tps"]
            if line.get("decode_tps"):
                yield Case("decode", line["gen"], depth, line["batch"], disable), line["decode_tps"]
