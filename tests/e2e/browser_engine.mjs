// Reads [source, options for load(), [[method, ...arguments], ...]] as JSON, and prints the calls' results.
import { readFileSync } from "node:fs";

import { create } from "../../bindings/web/node_modules/webgpu/index.js";
import { load } from "../../bindings/web/src/index.ts";

const [source, options, calls] = JSON.parse(readFileSync(0, "utf8"));
const results = [];
let model;
try {
  model = await load(source, { ...options, gpu: create([]), cache: false });
  for (const [method, ...list] of calls) results.push(await model[method](...list));
} catch (error) {
  results.push({ error: error.message });
}
model?.dispose();
console.log(JSON.stringify(results));
