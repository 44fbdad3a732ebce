// Compiles with Tint each shader in a folder that WEFT_DUMP_WGSL has filled. naga has taken them already.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { create } from "webgpu";

const folder = process.argv[2];
const gpu = create(["backend=null"]);
const device = await (await gpu.requestAdapter()).requestDevice({ requiredFeatures: ["subgroups", "shader-f16"] });
device.pushErrorScope("validation"); // The messages below say the same.

let checked = 0;
let failed = 0;
for (const name of readdirSync(folder)) {
  const text = readFileSync(join(folder, name), "utf8");
  // Doubles and cooperative matrices are extensions of wgpu, which a browser's device never offers.
  if (/^enable wgpu_/m.test(text)) continue;
  const code = text.includes("@builtin(subgroup_") ? `enable subgroups; ${text}` : text;
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  const lines = code.split("\n");
  if (messages.length > 0) console.error(`${join(folder, name)}: ${lines[0]}`);
  for (const { lineNum, message } of messages) console.error(`  ${lineNum}: ${message}\n    ${lines[lineNum - 1]}`);
  checked++;
  failed += Math.sign(messages.length);
}
console.log(`Tint accepts ${checked - failed} of ${checked} shaders`);
// The device would keep Node running.
process.exit(failed > 0 ? 1 : 0);
