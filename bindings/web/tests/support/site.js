// The fixtures of the tests that use the installed package.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

import { test as base, expect } from "@playwright/test";

import { FileServer } from "./file-server.js";
import { addRepository } from "./mock-hub.js";
import * as paths from "./paths.js";

export const test = base.extend({
  /** Serves the built project, the demo, the models, and a hub. Pages get this hub in place of the real one. */
  async site({ context }, use) {
    const site = await FileServer.start({
      "/": join(paths.PROJECT, "dist"),
      "/project/": paths.PROJECT,
      "/demo/": paths.DEMO,
      "/models/chat.gguf": paths.TINY_GGUF,
      "/models/real.gguf": paths.REAL_GGUF,
    });
    for (const repo of [paths.CHAT_MODEL, paths.TRANSLATOR, paths.EMBEDDER]) {
      addRepository(site, repo, paths.downloadedFiles(repo));
    }
    await context.addInitScript((hub) => {
      const { fetch } = globalThis;
      globalThis.fetch = (url, options) => fetch(String(url).replace("https://huggingface.co", hub), options);
    }, site.url);
    const uncaught = [];
    context.on("weberror", (error) => uncaught.push(error.error().stack));
    await use(site);
    site.close();
    expect(uncaught).toEqual([]);
  },

  /** The built project's page, in which `weft` is the package. */
  async app({ page, site }, use) {
    await page.goto(site.url);
    await use(page);
  },

  /**
   * Runs modules in the project under Node. Its Dawn takes lavapipe, which is many times as quick as Chromium's
   * SwiftShader, so the wider checks run here and only with WEFT_LONG in Chromium.
   */
  async node({ site }, use, info) {
    const env = {
      LD_LIBRARY_PATH: process.env.WEFT_VULKAN_LOADER,
      MESA_SHADER_CACHE_DIR: paths.CACHES,
      ...process.env,
      HF_ENDPOINT: site.url,
      HF_TOKEN: "",
      FORCE_COLOR: "0",
      XDG_CACHE_HOME: info.outputPath("cache"),
    };
    const run = async (code) => {
      const file = join(paths.PROJECT, `${info.testId}.js`);
      writeFileSync(file, code.replaceAll('"webgpu"', JSON.stringify(import.meta.resolve("webgpu"))));
      return (await promisify(execFile)(process.execPath, [file], { cwd: paths.SCRATCH, env })).stdout;
    };
    const asInPage = (code) => run(`import { create } from "webgpu"; navigator.gpu = create([]); ${code}`);
    const evaluate = async (work, argument) => {
      const result = `await (${work})(${JSON.stringify(argument)})`;
      return JSON.parse(
        await asInPage(`import * as weft from "weft-gpu"; console.log(JSON.stringify(${result})); process.exit();`),
      );
    };
    await use({ run, asInPage, evaluate });
  },
});

export const BASELINE = ["f16", "subgroups", "dot4", "immediates", "limits"];
export const GREEDY = { temperature: 0, maxTokens: 6 };

/** Each line that the native program prints, as JSON. */
export function native(parameters, input) {
  const lines = paths.run(paths.WEFT, parameters, { input }).trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

export function nativeReply(model, prompt, { maxTokens, raw } = GREEDY) {
  const [reply] = native([
    "run",
    model,
    prompt,
    "--temperature",
    0,
    "--max-tokens",
    maxTokens,
    "--json",
    ...(raw ? ["--raw"] : []),
  ]);
  return { text: reply.text, promptIds: reply.prompt_ids, tokenIds: reply.token_ids };
}
