"""Runs a program, and watches its output and its memory from outside."""

import contextlib
import functools
import json
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pynvml

type Command = Sequence[object]

TIMEOUT_SECONDS = 180
POLL_SECONDS = 0.002


class ProgramError(Exception):
    pass


@contextlib.contextmanager
def _running(command: Command, variables: Mapping[str, str] | None = None) -> Iterator[tuple[int, IO[bytes]]]:
    """Yields the process id and stdout, then waits. Raises ProgramError with the end of stderr on failure."""
    arguments = [str(argument) for argument in command]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**os.environ, **(variables or {})},
        ) as process,
    ):
        assert process.stdout
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            yield process.pid, process.stdout
            status = process.wait()
        finally:
            watchdog.cancel()
            process.kill()
        if status != 0:
            log.seek(0)
            raise ProgramError(
                f"{' '.join(arguments)} ended with {status}: {log.read()[-500:].decode(errors='replace')}"
            )


def json_lines(command: Command, variables: Mapping[str, str] | None = None) -> Iterator[dict[str, Any]]:
    with _running(command, variables) as (_, stdout):
        yield from (json.loads(line) for line in stdout if line.startswith(b"{"))


def timed_output(command: Command) -> list[tuple[float, bytes]]:
    """Each piece of stdout that is not blank, with the seconds from launch to its arrival."""
    pieces = []
    start = time.perf_counter()
    with _running(command) as (_, stdout):
        while piece := os.read(stdout.fileno(), 65536):
            if piece.strip():
                pieces.append((time.perf_counter() - start, piece))
    if not pieces:
        raise ProgramError(f"{command[0]} printed nothing")
    return pieces


@functools.cache
def _nvidia_gpu() -> Any:
    """The first NVIDIA GPU, or None. While it is open, the driver stays loaded between launches."""
    try:
        pynvml.nvmlInit()
        return pynvml.nvmlDeviceGetHandleByIndex(0)
    except pynvml.NVMLError:
        return None


def gpu_description() -> str | None:
    gpu = _nvidia_gpu()
    return f"{pynvml.nvmlDeviceGetName(gpu)}, driver {pynvml.nvmlSystemGetDriverVersion()}" if gpu else None


def _gpu_bytes() -> int:
    gpu = _nvidia_gpu()
    return int(pynvml.nvmlDeviceGetMemoryInfo(gpu).used) if gpu else 0


def _private_bytes(pid: int) -> int:
    """Resident memory that no file backs. A mapped model does not count: the system can drop and share its pages."""
    found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def peak_memory(command: Command) -> tuple[int, int]:
    """The rise in the whole GPU's used bytes (0 without NVML), and the process's private host bytes."""
    idle = _gpu_bytes()
    gpu = host = 0
    with _running(command) as (pid, stdout):
        reader = threading.Thread(target=stdout.read)
        reader.start()
        while reader.is_alive():
            gpu, host = max(gpu, _gpu_bytes() - idle), max(host, _private_bytes(pid))
            reader.join(POLL_SECONDS)
    return gpu, host
