"""Measures llama.cpp through its own tools, with all layers on the GPU and flash attention."""

import statistics
from pathlib import Path

from bench.engine import CONTEXT, TEMPERATURE, TOP_P, Engine, Figures, comma_list
from bench.process import Command, ProgramError, json_lines
from bench.suites import Case

SHORT_CASE = 512


class LlamaCpp(Engine):
    def _command(self, tool: str, model: Path) -> Command:
        return [self.binaries / tool, "-m", model, "-ngl", 99, "-fa", 1]

    def generate_command(self, model: Path, prompt: str, tokens: int) -> Command:
        return [
            *self._command("llama-completion", model),
            *("-p", prompt, "-n", tokens, "-c", CONTEXT, "-no-cnv", "--no-display-prompt"),
            *("--temp", TEMPERATURE, "--top-p", TOP_P, "--seed", 1),
            *("--no-warmup", "--fit", "off"),  # Its quickest start.
        ]

    def rates(self, model: Path, sweep: list[Case]) -> Figures:
        return self._batched_rates(model, sweep) if sweep[0].batch > 1 else self._single_rates(model, sweep)

    def _single_rates(self, model: Path, sweep: list[Case]) -> Figures:
        """A GPU's clock drops while shaders compile, so short cases run again after long ones. The best counts."""

        def twice(metric: str) -> str:
            sizes = sorted({case.tokens for case in sweep if case.metric == metric}, reverse=True)
            again = [size for size in sizes if size <= SHORT_CASE and not sweep[0].depth]
            return ",".join(map(str, sizes + again)) or "0"

        best: dict[Case, float] = {}
        command = [
            *self._command("llama-bench", model),
            *("-r", self.runs, "-o", "jsonl"),
            *("-p", twice("prefill"), "-n", twice("decode")),
            *("-d", comma_list(case.depth for case in sweep)),
        ]
        for line in json_lines(command):
            if not line["gpu_info"]:
                raise ProgramError(f"{self.name} found no GPU")
            case = Case("prefill" if line["n_prompt"] else "decode", line["n_prompt"] or line["n_gen"], line["n_depth"])
            best[case] = max(best.get(case, 0), statistics.median(line["samples_ts"]))
            yield case, best[case]

    def _batched_rates(self, model: Path, sweep: list[Case]) -> Figures:
        """The tool has no repetitions, so the batch sizes are listed twice to warm up, then once for each run."""
        batches, tokens = [case.batch for case in sweep], sweep[0].tokens
        command = [
            *self._command("llama-batched-bench", model),
            *("-c", 256 * max(batches), "-npp", 1, "-ntg", tokens, "--fit", "off", "--output-format", "jsonl"),
            *("-npl", ",".join(map(str, batches * (2 + self.runs)))),
        ]
        samples: dict[int, list[float]] = {batch: [] for batch in batches}
        for line in json_lines(command):
            rates = samples[line["pl"]]
            rates.append(line["speed_tg"])
            if len(rates) == 2 + self.runs:
                yield Case("decode", tokens, batch=line["pl"]), statistics.median(rates[2:])
