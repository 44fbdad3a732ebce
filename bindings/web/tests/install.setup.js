// Installs the packed tarball in a fresh Vite project, builds the demo, and fetches the models.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { expect, test } from "@playwright/test";

import * as paths from "./support/paths.js";

const { PACKAGE, PROJECT, REPOSITORY, run, SCRATCH, WEFT } = paths;
const tool = (name) => join(PACKAGE, "node_modules/.bin", name);

test("the tarball installs with no dependencies, type-checks, builds, and is under 2 MB compressed", () => {
  rmSync(PROJECT, { recursive: true, force: true });
  cpSync(join(import.meta.dirname, "project"), PROJECT, { recursive: true });
  writeFileSync(join(PROJECT, "package.json"), JSON.stringify({ private: true, type: "module" }));
  const tarball = run("npm", ["pack", "--silent", PACKAGE], { cwd: SCRATCH }).trim();
  run("npm", ["install", "--offline", join(SCRATCH, tarball)], { cwd: PROJECT });
  const settings = ["--noEmit", "--strict", "--target", "esnext", "--module", "nodenext"];
  run(tool("tsc"), [...settings, "types.ts"], { cwd: PROJECT, stdio: "inherit" });
  run(tool("vite"), ["build", "--base", "./"], { cwd: PROJECT });
  run(tool("vite"), ["build", "demo", "--outDir", paths.DEMO], { cwd: PACKAGE });

  expect(statSync(join(SCRATCH, tarball)).size).toBeLessThan(2e6);
  const version = /project\(weft VERSION (\S+)/.exec(readFileSync(join(REPOSITORY, "CMakeLists.txt"), "utf8"))[1];
  expect(tarball).toBe(`weft-gpu-${version}.tgz`);
});

test("the models are there", () => {
  for (const folder of [SCRATCH, dirname(paths.REAL_GGUF)]) mkdirSync(folder, { recursive: true });
  const python = process.env.WEFT_PYTHON ?? "python3";
  const [plain, template] = [
    join(SCRATCH, "plain.gguf"),
    "{{ bos_token }}{{ messages | map(attribute='content') | join }}",
  ];
  run(python, ["-m", "bench.random_gguf", "tiny", "q4_k_m", plain], { cwd: REPOSITORY });
  run(python, ["-m", "gguf.scripts.gguf_new_metadata", plain, paths.TINY_GGUF, "--chat-template", template, "--force"]);
  for (const repo of [paths.CHAT_MODEL, paths.TRANSLATOR, paths.EMBEDDER]) run(WEFT, ["inspect", repo]);
  if (!existsSync(paths.REAL_GGUF)) run(WEFT, ["quantize", paths.CHAT_MODEL, "q4_k_m", paths.REAL_GGUF]);
});
