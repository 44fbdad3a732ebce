"""Runs clang-tidy on the project's sources, skipping those whose inputs have passed before in any checkout."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

type CompileCommand = dict[str, str]


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def included_files(entry: CompileCommand) -> list[Path]:
    """The source and every header it reads."""
    command = shlex.split(entry["command"])
    output_flag = command.index("-o")
    del command[output_flag : output_flag + 2]
    rule = subprocess.check_output([*command, "-M", "-w"], cwd=entry["directory"], text=True)
    return [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]


def input_hash(entry: CompileCommand, version: str) -> str:
    settings = [path for folder in Path(entry["file"]).parents if (path := folder / ".clang-tidy").exists()]
    contents = [content_hash(path) for path in settings + included_files(entry)]
    portable_command = entry["command"].replace(str(ROOT), "")
    return hashlib.sha256("\n".join([version, portable_command, *contents]).encode()).hexdigest()


def passes(entry: CompileCommand, build: Path, cache: Path, version: str) -> bool:
    marker = cache / input_hash(entry, version)
    if marker.exists():
        return True
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", build, entry["file"]], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("cache", type=Path, help="where passes are recorded")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    commands = json.loads((build / "compile_commands.json").read_text())
    in_project = [entry for entry in commands if Path(entry["file"]).is_relative_to(ROOT)]
    handwritten = [entry for entry in in_project if not Path(entry["file"]).is_relative_to(build)]
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: passes(entry, build, arguments.cache, version), handwritten))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
