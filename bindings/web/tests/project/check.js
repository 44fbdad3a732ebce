import { arrays, load } from "weft-gpu";

/** Loads a model, and has the GPU compute something. A reply needs far more shaders, so it is optional. */
export async function check(source, prompt, options) {
  const model = await load(source);
  const { arange, sum } = await arrays();
  const reply = options ? await model.generate(prompt, options) : { promptIds: model.tokenize(prompt) };
  model.dispose();
  return { ...reply, sum: await sum(arange(100)).toList() };
}
