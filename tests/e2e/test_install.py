"""Each route of docs/install.md generates text outside the checkout, with no library from the toolchain."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.command_line import Weft
from support.docs import ROOT, examples

BUILD = Weft().folder.parent
PROMPT = "Hello"
FIND_PACKAGE, FETCH_CONTENT = examples("docs/install.md", "cmake")


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)


@pytest.fixture(scope="module")
def check_generates(llama):
    """Checks that a command, given a model and a prompt, answers as the built weft does."""
    expected = Weft().greedy(llama.gguf, PROMPT, 32)["text"]
    assert expected.strip()

    def check(*command, **environment):
        assert _run(*command, llama.gguf, PROMPT, **environment).stdout.decode().rstrip() == expected.rstrip()

    return check


def _run(*command, status=0, **environment):
    result = subprocess.run(command, capture_output=True, env=os.environ | environment, stdin=subprocess.DEVNULL)
    assert result.returncode == status, (result.stdout + result.stderr).decode()[-4000:]
    return result


def _check_self_contained(folder, *programs):
    listing = _run("ldd", *programs)
    assert b"not found" not in listing.stdout + listing.stderr
    for name, path in re.findall(r"(\S+) => (.+) \(", listing.stdout.decode()):
        if name.startswith("weft-"):
            assert Path(path).resolve().is_relative_to(folder)
        else:
            assert re.fullmatch(r"/(usr/)?lib\S*/lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\+\+)\.so\.\d", path)


def _check_command(check_generates, *weft):
    check_generates(*weft, "run", "--temperature", "0", "--max-tokens", "32")
    assert b"mesa-vulkan-drivers" in _run(*weft, "devices", status=1, VK_LOADER_DRIVERS_DISABLE="*").stderr


def _build_example(cmake_lists, *options):
    Path("project").mkdir()
    shutil.copy(ROOT / "examples/generate.cpp", "project")
    Path("project/CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n{cmake_lists}")
    _run("cmake", "-S", "project", "-B", "built", "-G", "Ninja", *options)
    _run("cmake", "--build", "built")
    return Path("built/generate").resolve()


def _check_prefix(prefix, check_generates):
    _check_self_contained(prefix, prefix / "bin/weft", prefix / "lib/libweft.so")
    _check_command(check_generates, prefix / "bin/weft")
    program = _build_example(FIND_PACKAGE, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_generates(program)
    assert b"missing.gguf" in _run(program, "./missing.gguf", PROMPT, status=1).stderr  # It caught weft's exception.


def _check_environment(folder, check_generates):
    package = next(folder.glob("lib/*/site-packages/weft"))
    _check_self_contained(package, package / "bin/weft", *package.glob("_core*.so"))
    _check_command(check_generates, folder / "bin/weft")
    check_generates(folder / "bin/python", ROOT / "examples/generate.py")


def _new_environment():
    _run(sys.executable, "-m", "venv", "environment")
    return Path("environment").resolve()


def test_installed_folder_works_after_a_move(check_generates, tmp_path):
    _run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    _check_prefix((tmp_path / "first").rename(tmp_path / "moved to here"), check_generates)


def test_files_of_the_wheel_work_beside_other_libraries(check_generates, tmp_path):
    site = tmp_path / "site"
    _run("cmake", "--install", BUILD, "--component", "python", "--prefix", site)
    _check_self_contained(site, site / "weft/bin/weft", *site.glob("weft/_core*.so"))
    command = f"import sys; sys.path.insert(0, '{site}'); import _weft_command; _weft_command.main()"
    _check_command(check_generates, sys.executable, "-c", command)

    # The oldest possible versions, which have no function at all, are loaded first.
    older = [tmp_path / name for name in ("libcrypto.so.3", "libcurl.so.4", "libfmt.so.12", "libssl.so.3")]
    for library in older:
        _run("clang", "-shared", "-nostdlib", "-xc", os.devnull, f"-Wl,-soname,{library.name}", "-o", library)
    preload = " ".join(map(str, older))
    check_generates(sys.executable, ROOT / "examples/generate.py", PYTHONPATH=str(site), LD_PRELOAD=preload)


@pytest.mark.long
def test_archive(check_generates, tmp_path):
    _run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packed")
    shutil.unpack_archive(next(Path("packed").glob("weft-*.tar.gz")), "unpacked", filter="data")
    _check_prefix(next((tmp_path / "unpacked").iterdir()), check_generates)


@pytest.mark.long
@pytest.mark.from_source
def test_wheel(check_generates):
    environment = _new_environment()
    _run(environment / "bin/pip", "wheel", "--no-deps", ROOT)
    wheel = next(Path().glob("weft_gpu-*.whl"))
    assert b"manylinux_2_35_x86_64" in _run(sys.executable, "-m", "auditwheel", "show", wheel).stdout
    _run(environment / "bin/pip", "install", wheel)
    _check_environment(environment, check_generates)


@pytest.mark.long
@pytest.mark.from_source
def test_pip_install_from_git(check_generates):
    environment = _new_environment()
    _run(environment / "bin/pip", "install", f"git+{ROOT.as_uri()}")
    _check_environment(environment, check_generates)


@pytest.mark.long
@pytest.mark.from_source
def test_fetch_content(check_generates):
    toolchain = ROOT / "cmake/toolchain.cmake"
    check_generates(_build_example(FETCH_CONTENT, f"-DWEFT_REPOSITORY={ROOT.as_uri()}", "--toolchain", toolchain))
