// The playground's programs. Each makes its inputs, and returns the function to compile and time.

export const EXAMPLES = {
  "A chain of operations, fused": `// Every array function is in scope.
const x = random(1).normal([1024, 1024]);
const bias = linspace(-1, 1, 1024);
evaluate(x, bias);

// The function returned is compiled and timed.
// These five operations become one kernel.
return () => {
  const y = add(multiply(x, 0.5), bias);
  return multiply(y, subtract(square(y), 1));
};
`,
  "Softmax of each row": `const logits = random(2).normal([256, 4096]);
evaluate(logits);

return () => softmax(multiply(logits, 1 / 0.7), -1);
`,
  "A Kronecker product, never stored": `const a = random(3).uniform([32, 32]);
const b = random(4).uniform([64, 64]);
evaluate(a, b);

return () => sum(kron(a, b), { axis: 1 });
`,
  "A matrix product": `const a = random(5).normal([256, 256]);
const b = random(6).normal([256, 256]);
evaluate(a, b);

return () => tanh(matmul(a, b));
`,
  "4-bit weights with an activation": `const matrix = random(7).normal([1024, 1024]);
const weights = await quantize(matrix, "nf4");
const x = random(8).normal([1, 1024]);
evaluate(x);

return () => quantizedMatmul(x, weights, "silu");
`,
};
