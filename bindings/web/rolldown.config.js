// Bundles the package into dist/, so that it imports nothing by a bare name and works as plain ES modules.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

/** weft's own licence, and that of each package with code in the bundle. */
function licences(moduleIds) {
  const packages = new Set(moduleIds.flatMap((id) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []));
  const read = (folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return readFileSync(join(folder, file), "utf8");
  };
  return [read("../.."), ...[...packages].sort().map((folder) => `# ${basename(folder)}\n\n${read(folder)}`)].join(
    "\n\n",
  );
}

export default {
  input: "src/index.ts",
  output: { dir: "dist", cleanDir: true, minify: true },
  plugins: [
    {
      name: "assets",
      generateBundle() {
        this.emitFile({ type: "asset", fileName: "engine.wasm", source: readFileSync("wasm/engine.wasm") });
        this.emitFile({ type: "asset", fileName: "LICENSES.txt", source: licences([...this.getModuleIds()]) });
      },
    },
  ],
};
