"""`weft tune` times tilings and remembers the winners, and what it remembers changes no answer."""

import json
import os
import subprocess
import sys


def test_winners_are_remembered_and_a_damaged_cache_is_ignored(weft, tiny, tmp_path):
    model = tiny("llama2").gguf
    answer = weft.greedy(model, "Hello", 4, "--raw")["token_ids"]
    weft.environment["XDG_CACHE_HOME"] = str(tmp_path)

    output = weft.call("tune", model, "--prompt", 0, "--depth", 8, "--candidates", 2, "--json").stdout
    timings = [json.loads(line) for line in output.splitlines()]
    cache = tmp_path / "weft" / "tunings.tsv"
    winners = dict(line.split("\t")[1:] for line in cache.read_text().splitlines())
    assert any(problem.startswith("matvec") for problem in winners)
    for problem, tiling in winners.items():
        own = [timing for timing in timings if timing["problem"] == problem]
        assert min(own, key=lambda timing: timing["microseconds"])["tiling"] == tiling

    for content in [cache.read_bytes(), cache.read_bytes().replace(b"\tt", b"\t\xff") + b"\x00\t\n\t"]:
        cache.write_bytes(content)
        assert weft.greedy(model, "Hello", 4, "--raw")["token_ids"] == answer


def test_a_model_is_tuned_once_for_later_processes(weft, tiny, tmp_path):
    script = "import sys, weft; m = weft.load(sys.argv[1]); print(m.is_tuned); m.is_tuned or m.tune()"
    command = [sys.executable, "-c", script, tiny("llama2").gguf]
    environment = weft.environment | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    assert [subprocess.check_output(command, env=environment, text=True) for _ in range(2)] == ["False\n", "True\n"]
