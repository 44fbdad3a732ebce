"""Exchange with other libraries, random numbers, devices without features, and the examples."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import array_api_extra
import einops.array_api
import numpy as np
import pytest
import torch

import weft
from support.command_line import EVERY_SWITCH
from twins import ALL, runs, same, sample

ROOT = Path(__file__).parents[2]


def python(*arguments, disable=""):
    environment = os.environ | {"PYTHONPATH": str(Path(weft.__file__).parents[1]), "WEFT_DISABLE": disable}
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment, cwd=ROOT)
    return result.stdout + result.stderr, result.returncode


@pytest.mark.parametrize("dtype", ALL)
def test_round_trips(dtype):
    for host in (sample(dtype, (3, 5)).T[::-1], sample(dtype, ()), sample(dtype, (0, 2))):
        x = weft.asarray(host)
        assert x.dtype.name == dtype
        same(x, host)
    assert pickle.loads(pickle.dumps(x)).dtype == copy.deepcopy(x).dtype == x.dtype


def test_dlpack():
    x = weft.from_dlpack(torch.arange(6).reshape(2, 3).T)
    assert torch.from_dlpack(x + 1).tolist() == np.from_dlpack(x + 1).tolist() == [[1, 4], [2, 5], [3, 6]]


def test_repr_and_python_numbers():
    assert repr(weft.asarray([[1, 2], [3, 4]])) == "Array([[1, 2],\n       [3, 4]], dtype=int32)"
    large = np.arange(3 * 50 * 40, dtype="int32").reshape(3, 50, 40)
    assert np.array2string(large, separator=", ", prefix="Array(") in repr(weft.asarray(large))
    assert [10, 20][weft.asarray(1)] == 20
    assert isinstance(np.ones(2, "float32") + weft.ones(2), weft.Array)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(weft.ones(2))


def test_numpy_arrays_lists_and_types_are_taken():
    host = sample("float32", (2, 3))
    x = weft.asarray(host)
    same(weft.concat([host, x]), np.tile(host, (2, 1)))
    same(weft.take(host, [1], axis=0) + weft.sum([1, 2]), host[[1]] + 3)
    same(weft.compile(lambda x: x * 2)(host), host * 2)
    made = [weft.zeros(np.array([2]), dtype=np.int8), weft.asarray(1, dtype="int8"), weft.astype(x, np.dtype("i1"))]
    assert {y.dtype for y in made} == {weft.int8}
    assert f"{weft.asarray(2.5):.2f}" == "2.50"
    assert host[1, 2] in x
    with pytest.raises(TypeError, match="no arrays of object"):
        weft.sum(None)


def test_other_libraries_array_api_code():
    host = sample("float32", (4, 6))
    x = weft.asarray(host)
    same(einops.array_api.reduce(x, "a (b c) -> b a", "max", c=2), host.reshape(4, 3, 2).max(2).T)
    same(array_api_extra.pad(x, 1), np.pad(host, 1))
    same(array_api_extra.at(x)[0].add(1, copy=True)[0], host[0] + 1)
    if runs("float64"):  # cov computes in it.
        np.testing.assert_allclose(array_api_extra.cov(x), np.cov(host), rtol=1e-5)


def test_random_bits_are_threefry():
    # The known answer for a key and a counter of zero, with the first word low.
    assert int(weft.random.default_rng(0).bits()) == 0x99BA4EFE_6B200159


def test_random_distributions():
    count = 40_000
    random = weft.random.default_rng(7)
    uniform, normal = np.asarray(random.random(count)), np.asarray(random.normal(size=count))
    faces = np.bincount(np.asarray(random.integers(-1, 3, count)) + 1) / count
    error = 4 / np.sqrt(count)  # At least four standard errors.
    assert 0 <= uniform.min() < uniform.max() < 1
    np.testing.assert_allclose(
        [uniform.mean(), normal.mean(), normal.std(), *faces], [0.5, 0, 1, *[0.25] * 4], atol=error
    )
    assert sorted(order := random.permutation(50).tolist()) == list(range(50)) != order
    same(weft.random.default_rng(7).random(count), uniform)


def test_float64_is_refused_without_the_feature():
    output, status = python("-c", "import numpy, weft; weft.asarray(numpy.ones(2))", disable="f64")
    assert status == 1
    assert "DeviceError: float64 needs the feature f64" in output


def test_routines_fit_baseline_webgpu():
    chosen = "large_tiles or infinity_stays or new_scalars or each_type"
    options = ["-q", "-m", "not long", "--confcutdir", "tests/python", "-k", chosen]
    output, status = python("-m", "pytest", *options, "tests/python/test_sizes.py", disable=EVERY_SWITCH)
    assert status == 0, output


@pytest.mark.long
def test_arrays_on_baseline_webgpu():
    files = [
        f"tests/python/test_{name}.py"
        for name in ("elementwise", "indexing", "reductions", "execution", "sizes", "weights")
    ]
    output, status = python(
        "-m", "pytest", "-q", "-m", "not long", "--confcutdir", "tests/python", *files, disable=EVERY_SWITCH
    )
    assert status == 0, output


@pytest.mark.parametrize(
    ("example", "expected"), [("heat", "total 100.0, hottest at 128"), ("own_kernel", "2,  5,  8, 16,  3, 19]")]
)
def test_examples_on_baseline_webgpu(example, expected):
    assert expected in python(f"examples/{example}.py", disable=EVERY_SWITCH)[0]
