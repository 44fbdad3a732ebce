"""When the machine fails a command, it ends with one line that says why, and leaves its files as they were."""

import contextlib
import itertools
import os
import resource
import signal
import subprocess
import sys

import pytest

from support.command_line import TIMEOUT_SECONDS
from support.corpus import english_text
from support.faults import with_fault
from support.mock_hub import REPOSITORY, MockHub
from support.server import CHAT, Server, user
from support.tiny_embedders import tiny_embedder
from support.tiny_rwkv import TinyRwkv

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="faults are injected through LD_PRELOAD")
long = pytest.mark.long
ON_THE_GPU = ["run", "translate", "embed", "perplexity", "bench", "tune"]
WRITERS = ["quantize", "translate", "profile"]


@pytest.fixture(scope="module")
def models(tmp_path_factory, llama, translator):
    folder = tmp_path_factory.mktemp("models")
    tiny_embedder(folder)
    (folder / "line.txt").write_text("The value is a name.\n")
    (folder / "corpus.txt").write_text(english_text()[:300])
    return folder, llama.gguf, translator("marian").folder, TinyRwkv("7", folder, layers=2).pth


@pytest.fixture
def out(tmp_path):
    """An earlier file in the place of a command's output. It must be all that the folder holds in the end."""
    file = tmp_path / "out" / "file"
    file.parent.mkdir()
    file.write_text("earlier")
    yield file
    assert [other.read_text() for other in file.parent.iterdir()] == ["earlier"]


@pytest.fixture
def commands(models, weft, out, tmp_path):
    folder, llama, marian, rwkv = models
    weft.environment["MESA_SHADER_CACHE_DIR"] = os.environ.get("XDG_CACHE_HOME", os.environ["HOME"] + "/.cache")
    weft.environment["XDG_CACHE_HOME"] = str(tmp_path)  # For the tunings.
    briefly = ["Hello", "--raw", "--max-tokens", 4, "--json"]
    return {
        "run": ["run", llama, *briefly],
        "profile": ["run", llama, *briefly, "--profile", out],
        "save-state": ["run", rwkv, *briefly, "--save-state", out],
        "translate": ["translate", marian, folder / "line.txt", "--max-tokens", 3, "-o", out],
        "embed": ["embed", folder / "model", folder / "line.txt"],
        "perplexity": ["perplexity", llama, folder / "corpus.txt", "--context", 32, "--chunks", 1],
        "bench": ["bench", llama, "--prompt", 0, "--gen", 4, "--runs", 1, "--json"],
        "tune": ["tune", llama, "--prompt", 0, "--depth", 8, "--candidates", 1],
        "quantize": ["quantize", llama, "Q8_0", out],
        "inspect": ["inspect", llama],
        "devices": ["devices"],
        "serve": ["serve", llama, "--port", 0, "--json"],
        "help": ["--help"],
    }


def _run(weft, arguments, fault="none", **options):
    options = {"stdout": subprocess.DEVNULL, "env": weft.environment | with_fault(fault)} | options
    command = weft.command(*arguments)
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS, check=False, **options)


def _cause(result):
    assert result.returncode == 1, result.stderr
    line = result.stderr.splitlines()[-1]
    assert line.startswith("weft: ")
    return line


def _fail_ever_later(weft, arguments, out, kind, growth):
    """Yields the cause of each failure, until the command no longer gets as far as the fault."""
    first = int(kind == "host")  # A static libstdc++ begins with a reserve for exceptions, and can do without it.
    for call in itertools.accumulate(itertools.repeat(first), lambda call, _: int(call * growth) + 1):
        result = _run(weft, arguments, f"{kind}:{call}")
        if result.returncode == 0:
            assert call > first
            out.write_text("earlier")
            return
        assert [file.read_text() for file in out.parent.iterdir()] == ["earlier"]
        yield _cause(result)


@pytest.mark.parametrize("growth", [6, pytest.param(1.2, marks=long)])
@pytest.mark.parametrize(("kind", "cause"), [("lost", "the device was lost"), ("gpu", "memory"), ("host", "memory")])
@pytest.mark.parametrize("name", ["run", "translate", *(pytest.param(name, marks=long) for name in ON_THE_GPU[2:])])
def test_the_gpu_or_the_memory_fails_at_any_time(weft, commands, out, name, kind, cause, growth):
    for line in _fail_ever_later(weft, commands[name], out, kind, growth):
        assert cause in line


@pytest.mark.parametrize("name", [*ON_THE_GPU[2:], "serve"])
def test_each_other_command_reports_the_gpu(weft, commands, name):
    assert "the device was lost" in _cause(_run(weft, commands[name], "lost:1"))
    assert "memory" in _cause(_run(weft, commands[name], "gpu:2"))


@pytest.mark.parametrize("name", ["quantize", "inspect"])
def test_memory_runs_out_without_a_gpu(weft, commands, out, name):
    for line in _fail_ever_later(weft, commands[name], out, "host", 3):
        assert "out of memory" in line


def test_a_server_fails_its_requests_once_the_device_is_lost(llama, tmp_path):
    with Server(llama.gguf, environment=with_fault(f"lost:{tmp_path / 'lose'}")) as server:
        assert server.call("/health").status == 200
        (tmp_path / "lose").touch()
        assert "lost" in server.refusal(503, "/health")
        for stream in (False, True):
            assert "the device was lost" in server.call(CHAT, {"messages": user("Hi"), "stream": stream}).text
        server.process.terminate()
        assert server.process.wait(TIMEOUT_SECONDS) == 0


def test_python_raises_for_a_lost_device_and_still_exits(weft, tmp_path):
    script = """import pathlib, sys, weft
x = weft.ones(4)
float(weft.sum(x))
pathlib.Path(sys.argv[1]).touch()
for _ in range(2):
    try:
        weft.eval(y := x + 1)
        print(float(weft.sum(y)))
    except weft.DeviceError as error:
        print(error)"""
    environment = weft.environment | with_fault(f"lost:{tmp_path / 'lose'}") | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, tmp_path / "lose"]
    assert subprocess.check_output(command, env=environment, text=True).count("the device was lost") == 2


@pytest.mark.parametrize("name", [*WRITERS, "tune", pytest.param("save-state", marks=long)])
def test_a_full_disk(weft, commands, out, name):
    line = _cause(_run(weft, commands[name], "disk:3" if name == "quantize" else "disk:0"))
    assert "cannot write" in line
    assert line.endswith("tunings.tsv" if name == "tune" else f"{out}: No space left on device")


def test_a_limit_on_the_size_of_files(weft, commands):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "File too large" in _cause(_run(weft, commands["quantize"], preexec_fn=limit))


def test_an_output_in_the_wrong_place(weft, llama, tmp_path):
    assert "it is a folder" in weft.error("quantize", llama.gguf, "F16", tmp_path)
    assert "folder does not exist" in weft.error("quantize", llama.gguf, "F16", tmp_path / "absent/out.gguf")


@pytest.mark.parametrize("name", [*ON_THE_GPU, "inspect", "devices", "serve", "help"])
def test_a_closed_pipe(weft, commands, name):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = commands[name][:-2] if name == "translate" else commands[name]
    assert "cannot write to stdout: Broken pipe" in _cause(_run(weft, arguments, stdout=writer))
    os.close(writer)


@contextlib.contextmanager
def _paused_in_a_write(weft, arguments, write=0):
    def as_on_a_terminal():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    environment = weft.environment | with_fault(f"pause:{write}")
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "preexec_fn": as_on_a_terminal}
    with subprocess.Popen(weft.command(*arguments), env=environment, text=True, **options) as process:
        try:
            assert "paused\n" in process.stderr
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("name", "number"),
    [*((name, signal.SIGINT) for name in WRITERS), ("quantize", signal.SIGTERM), ("quantize", signal.SIGHUP)],
)
def test_ctrl_c_while_writing(weft, commands, out, name, number):
    with _paused_in_a_write(weft, commands[name]) as process:
        assert len(list(out.parent.iterdir())) == 2
        process.send_signal(number)
        assert process.stderr.read() == ("" if number == signal.SIGHUP else "weft: interrupted\n")
        assert process.wait() == -number


@pytest.fixture
def hub(weft, llama, tmp_path):
    with MockHub(llama.gguf.read_bytes(), tmp_path / "hub") as hub:
        weft.environment |= hub.environment
        yield hub


@pytest.mark.parametrize("fault", ["cut", "full disk", "Ctrl-C"])
def test_a_download_that_fails_is_not_used_and_resumes(weft, hub, fault):
    arguments = ["inspect", REPOSITORY]
    if fault == "cut":
        hub.cut_at = 100_000
        assert "run again to resume" in _cause(_run(weft, arguments))
    elif fault == "full disk":
        assert "No space left" in _cause(_run(weft, arguments, "disk:2"))
    else:
        with _paused_in_a_write(weft, arguments, 2) as process:
            process.send_signal(signal.SIGINT)
            assert process.wait() == -signal.SIGINT
    assert hub.cached() == []
    hub.cut_at = None
    weft.call(*arguments)
    assert hub.cached() == [hub.content]
    assert hub.starts[-1] > 0


def test_a_process_finishes_the_download_of_one_that_dies(weft, hub):
    with _paused_in_a_write(weft, ["inspect", REPOSITORY], 2):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "env": weft.environment}
        waiting = [subprocess.Popen(weft.command("inspect", REPOSITORY), **options) for _ in range(2)]
        assert all(b"downloading" in process.stderr.readline() for process in waiting)
    for process in waiting:
        process.communicate()
        assert process.returncode == 0
    assert hub.cached() == [hub.content]
    assert len(hub.starts) == 2


def test_two_processes_tune_at_once(weft, commands, tmp_path):
    command = weft.command(*commands["tune"])
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL, env=weft.environment) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    lines = (tmp_path / "weft/tunings.tsv").read_text().splitlines()
    assert {line.count("\t") for line in lines} == {2}
