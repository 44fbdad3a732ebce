"""Where WebGPU's own rules would give another answer than NumPy's."""

import numpy as np
import pytest

import weft
from twins import agree, same, sample

TALLY = """
@group(0) @binding(0) var<storage, read_write> totals: array<u32>;
var<workgroup> total: atomic<u32>;
@compute @workgroup_size(4)
fn main(@builtin(workgroup_id) group: vec3u) {
  atomicAdd(&total, 1u);
  workgroupBarrier();
  totals[group.x] = atomicLoad(&total);
}
"""


@pytest.mark.parametrize("size", [256 * 65535 + 1, pytest.param(1024 * 65535 + 1, marks=pytest.mark.long)])
def test_maps_past_the_longest_axis_of_a_grid(size):
    x = weft.arange(size)
    weft.eval(x)
    results = [x * 2 + 1, x + x, weft.flip(x)]
    weft.eval(*results)
    assert [int(y[-1]) for y in results] == [2 * size - 1, 2 * size - 2, 0]


def test_a_batch_of_products_past_the_longest_axis_of_a_grid():
    agree(lambda xp, a, b: a @ b, sample("float32", (65_537, 2, 3)), sample("float32", (65_537, 3, 2), 1))


def test_a_product_of_no_terms_is_zero():
    same(weft.ones((2, 0)) @ weft.ones((0, 3)), np.zeros((2, 3)))


def test_an_array_is_read_twice_while_it_is_written():
    a = weft.asarray([1, 2, 3])
    a += a
    same(weft.concat([a, a]), [2, 4, 6, 2, 4, 6])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_store_leaves_its_neighbours(dtype):
    def stored(xp, host):
        results = []
        for size in (1, 255, 257):
            before, x, after = (xp.asarray(host[:size], copy=True) for _ in range(3))
            whole = xp.asarray(host, copy=True)
            whole[3 : 3 + size] = x + 1
            results += [x + 1, whole, before, after]
        return results

    agree(stored, sample(dtype, 70_000))


def test_a_kernels_workgroup_memory_starts_as_zeros():
    same(weft.kernel(TALLY)(outputs=[(64, weft.uint32)], workgroups=64)[0], np.full(64, 4))
