"""The figures of one run on one machine, and their JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from bench.suites import WEFT, Case, Model

LESS_IS_BETTER = ("first_token", "gpu_memory", "host_memory")


@dataclass
class Results:
    machine: str
    runs: int
    # Keyed by engine name, model and case. In tokens a second, seconds or bytes.
    figures: dict[tuple[str, Model, Case], float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def best_peer(self, model: Model, case: Case) -> tuple[float, str] | None:
        found = [(value, key[0]) for key, value in self.figures.items() if key[0] != WEFT and key[1:] == (model, case)]
        return (min if case.metric in LESS_IS_BETTER else max)(found) if found else None

    def save(self, path: Path) -> None:
        """Replaces the file in one step, so that a run killed at any moment leaves a whole one."""
        figures = [
            {"engine": engine, "model": asdict(model), "case": asdict(case), "value": value}
            for (engine, model, case), value in self.figures.items()
        ]
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(vars(self) | {"figures": figures}, indent=1) + "\n")
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        figures = {
            (entry["engine"], Model(**entry["model"]), Case(**entry["case"])): entry["value"]
            for entry in stored["figures"]
        }
        return cls(**stored | {"figures": figures})
