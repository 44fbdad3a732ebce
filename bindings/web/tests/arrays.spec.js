/* global weft */
// The five reference operations, against plain loops.
import { expect } from "@playwright/test";

import { BASELINE, test } from "./support/site.js";

// From the QLoRA paper's appendix E.
// prettier-ignore
const NF4 = [
  -1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0,
  0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
];

const table = (rows, columns, entry) =>
  Array.from({ length: rows }, (_, row) => Array.from({ length: columns }, (_, column) => entry(row, column)));
const noise = (rows, columns, seed) =>
  table(rows, columns, (i, j) => Math.fround(Math.sin(seed + 12.9 * i + 78.2 * j)));
const close = (rows, digits) => rows.map((row) => row.map((value) => expect.closeTo(value, digits)));

const inputs = {
  x: noise(5, 257, 1),
  row: noise(1, 257, 2),
  a: noise(3, 5, 3),
  b: noise(7, 2, 4),
  positions: noise(4, 257, 5),
  ids: [4, 0, 4, 2],
  // Each block of 64 has every level, so the format holds it exactly.
  weights: table(24, 128, (i, j) => (NF4[(7 * j + i) % 16] * (1 + ((i + (j >> 6)) % 3))) / 8),
  activations: noise(9, 128, 6),
};

for (const disable of [[], BASELINE]) {
  test(`the reference operations match${disable.length ? " on baseline WebGPU" : ""}`, async ({ app }) => {
    const results = await app.evaluate(
      async ([inputs, disable]) => {
        const { add, arange, array, explain, kron, multiply, quantize, quantizedMatmul, take } = await weft.arrays({
          disable,
        });
        const { x, row, a, b, positions, weights, activations } = Object.fromEntries(
          Object.entries(inputs).map(([name, values]) => [name, array(values)]),
        );
        const tensors = {
          scale: add(multiply(x, 1.5), -2),
          binary: add(x, row),
          kron: kron(a, b),
          embed: add(multiply(take(x, array(inputs.ids, { dtype: "int32" })), 3), take(positions, arange(4))),
          nf4: quantizedMatmul(activations, await quantize(weights, "nf4"), "silu"),
        };
        const results = { kernels: Object.values(tensors).map((tensor) => explain(tensor).length) };
        for (const [name, tensor] of Object.entries(tensors)) results[name] = await tensor.toList();
        return results;
      },
      [inputs, disable],
    );

    const { x, row, a, b, positions, ids, weights, activations } = inputs;
    const product = (i, j) => weights[j].reduce((sum, weight, k) => sum + weight * activations[i][k], 0);
    expect(results).toEqual({
      kernels: [1, 1, 1, 1, 1],
      scale: close(
        table(5, 257, (i, j) => x[i][j] * 1.5 - 2),
        5,
      ),
      binary: close(
        table(5, 257, (i, j) => x[i][j] + row[0][j]),
        5,
      ),
      kron: close(
        table(21, 10, (i, j) => a[Math.floor(i / 7)][j >> 1] * b[i % 7][j % 2]),
        5,
      ),
      embed: close(
        table(4, 257, (i, j) => x[ids[i]][j] * 3 + positions[i][j]),
        5,
      ),
      nf4: close(
        table(9, 24, (i, j) => product(i, j) / (1 + Math.exp(-product(i, j)))),
        4,
      ),
    });
  });
}

test("mistakes are named, and the arrays go on working", async ({ app }) => {
  const [shapes, shader, sum] = await app.evaluate(async () => {
    const { add, kernel, ones, sum } = await weft.arrays();
    const outcome = (work) => work().catch((error) => `${error.name}: ${error.message}`);
    return [
      await outcome(async () => add(ones([2, 3]), ones([4]))),
      await outcome(async () =>
        kernel("\n@compute @workgroup_size(1) fn main() { missing(); }")([], [{ shape: [1] }], 1),
      ),
      await sum(ones([1000])).toList(),
    ];
  });
  expect(shapes).toMatch(/^ShapeError: .*2, 3.*4/);
  expect(shader).toMatch(/^WeftError: .*missing/s);
  expect(sum).toBe(1000);
});
