"""Fusion, tracing, lazy chains, threads, and users' kernels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import weft
from twins import agree, same, sample

DOUBLE = """
#include "bindings"
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
#ifdef NEGATE
  y[id.x] = -FACTOR * x[id.x];
#else
  y[id.x] = FACTOR * x[id.x];
#endif
}
"""
BINDINGS = """#define FACTOR 2.0
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
"""


def layer_norm(x):
    centred = x - weft.mean(x, axis=-1, keepdims=True)
    return centred * weft.rsqrt(weft.mean(centred**2, axis=-1, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    "expression",
    [
        lambda x, ids: x[1::2, ::-1].T * 2 + 1,
        lambda x, ids: x + weft.tile(x[:2, :8], (3, 5)),
        lambda x, ids: weft.kron(x, x),
        lambda x, ids: weft.sum(weft.kron(x, x), axis=1),
        lambda x, ids: weft.take(x, ids, axis=0) * 21.2 + weft.take(x, ids[::-1], axis=0),
        lambda x, ids: weft.softmax(x),
        lambda x, ids: layer_norm(x),
        lambda x, ids: weft.argmax(x * x, axis=1),
        lambda x, ids: weft.sum(x * x, axis=0),
    ],
)
def test_one_kernel(expression):
    assert len(weft.explain(expression(weft.asarray(sample("float32", (6, 40))), weft.asarray([5, 0, 2])))) == 1


def test_a_product_stores_only_dear_operands():
    x = weft.asarray(sample("float32", (20, 40)))
    assert [len(weft.explain(left @ x.T)) for left in (x * 2, weft.sin(x))] == [1, 2]


def test_a_map_has_one_shader_for_every_size_and_constant():
    kernels = [weft.explain(weft.asarray(sample("float32", size)) * (size + 0.5) + 1) for size in (2, 255, 1000)]
    assert len({kernel.wgsl for (kernel,) in kernels}) == 1


@pytest.mark.parametrize("steps", [5000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_a_long_chain_stays_short(steps):
    x = weft.asarray([0, 1])
    for _ in range(steps):
        x = x + 1
    assert len(weft.explain(x)) <= 1
    same(x, [steps, steps + 1])


def test_a_loop_that_reads_at_each_step_does_not_recompute_its_history():
    x, shaders = weft.asarray([0, 1]), set()
    for step in range(1, 20):
        x = x + 1
        shaders |= {kernel.wgsl for kernel in weft.explain(weft.sum(x))}
        assert int(weft.sum(x)) == 2 * step + 1
    assert len(shaders) <= 3


def test_chains_of_stencils_views_and_constants():
    def evolved(xp, x):
        for step in range(12):
            x = xp.roll(x, 1, axis=0) - xp.roll(x, -1, axis=1) + step
        for _ in range(30):
            x = xp.reshape(x.T, (5, 7))
        for step in range(40):
            x = x + step
        return x

    agree(evolved, sample("int32", (5, 7)))


def test_compile_traces_once_for_each_signature():
    calls, captured = [], weft.asarray([10, 20])

    @weft.compile
    def function(pair, *, factor):
        calls.append(factor)
        return {"sum": (pair[0] + pair[1]) * factor + captured, "first": pair[0], "factor": factor}

    a, b = weft.asarray([1, 2]), weft.asarray([3, 4])
    results = [function((a, a), factor=2), function((a + 1, b), factor=2), function((a, b), factor=3)]
    assert [result["sum"].tolist() for result in results] == [[14, 28], [20, 34], [22, 38]]
    assert (results[1]["first"].tolist(), results[1]["factor"], calls) == ([2, 3], 2, [2, 3])
    same(weft.compile(lambda x: function((x, x), factor=1)["sum"] - 1)(b), [15, 27])


def test_compile_refuses_what_needs_values():
    ids = weft.asarray([1, 7])
    with pytest.raises(weft.Error, match="while a function is traced"):
        weft.compile(lambda x: x if x[0] > 0 else -x)(ids)
    with pytest.raises(weft.Error, match="cannot be checked"):
        weft.compile(lambda x: x[x])(ids)
    same(weft.compile(lambda x: weft.take(x, x - 1, mode="clip"))(ids), [1, 7])


def test_threads_share_lazy_arrays():
    shared = weft.arange(1000) * 2

    def work(offset):
        return [int(weft.sum(shared + offset + step)) + int(shared[1]) for step in range(20)]

    with ThreadPoolExecutor(4) as pool:
        for offset, totals in enumerate(pool.map(work, range(8))):
            assert totals == [999_002 + 1000 * (offset + step) for step in range(20)]


def run_double(source=DOUBLE, **defines):
    kernel = weft.kernel(source, defines=defines, includes={"bindings": BINDINGS})
    return kernel(weft.arange(8.0), outputs=[(8, weft.float32)], workgroups=2)[0]


def test_kernel_variants():
    same(run_double(), 2 * np.arange(8))
    same(run_double(NEGATE=True), -2 * np.arange(8))


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("#if defined(ON) && !defined ABSENT  // Both.", True),
        ("#if OFF || ABSENT", False),
        ("#if OFF && ON || ON", True),
        ("#if OFF\n#elif defined(OFF)", True),
        ("#if OFF\n#elif ABSENT", False),
    ],
)
def test_kernel_conditions(condition, holds):
    source = DOUBLE.replace("#ifdef NEGATE", condition)
    same(run_double(source, ON=True, OFF=0), (-2 if holds else 2) * np.arange(8))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("= FACTOR", "= missing * FACTOR", r"missing.*source:8: +y\[id.x\] = missing \* FACTOR"),
        ("fn main", "fn other", "does not compile.*main"),
        ("@workgroup_size(4)", "@workgroup_size(9999)", "does not compile"),
        ("#endif", "", "lacks an #endif"),
        ("#ifdef", "#when", "unknown directive at source:5"),
        ("#ifdef NEGATE", "#if NEGATE > 1", "a condition can only.*source:5"),
        ('"bindings"', '"absent"', "no such include.*source:2"),
    ],
)
def test_a_wrong_kernel_shows_its_line_and_leaves_the_device_working(old, new, message):
    with pytest.raises(weft.Error, match=message):
        run_double(DOUBLE.replace(old, new))
    same(run_double(), 2 * np.arange(8))
