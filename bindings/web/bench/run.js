// Times one engine on one GGUF file in headless Chromium, and prints a line of JSON. `python -m bench.browser` calls it.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

import { chromium } from "playwright-core";

import { findChromium, VULKAN, WEBGPU } from "../tests/support/chromium.js";
import { FileServer } from "../tests/support/file-server.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    prompt: { type: "string", default: "512" },
    gen: { type: "string", default: "128" },
    runs: { type: "string", default: "3" },
    disable: { type: "string", multiple: true },
    download: { type: "boolean" }, // Load from a URL through the cache, and not from a picked file.
    wllama: { type: "string", default: "." }, // The folder of its package.
  },
});
const [engine, model] = positionals;
const settings = { prompt: +values.prompt, gen: +values.gen, runs: +values.runs, disable: values.disable };

/** The most JavaScript memory, garbage included, that the page holds until `done` aborts. */
async function peakMemory(page, done) {
  const inspector = await page.context().newCDPSession(page);
  let peak = 0;
  for (; !done.aborted; await sleep(20)) {
    const { totalSize, backingStorageSize } = await inspector.send("Runtime.getHeapUsage");
    peak = Math.max(peak, totalSize + backingStorageSize);
  }
  return peak;
}

const server = await FileServer.start({
  "/index.html": Buffer.from("<!doctype html><input type=file>"),
  "/engines.js": join(import.meta.dirname, "engines.js"),
  "/weft/": join(import.meta.dirname, "../dist"),
  "/wllama/": join(values.wllama, "esm"),
  "/model.gguf": resolve(model),
});
// With no profile on disk, the cache would be in memory.
const profile = await mkdtemp(join(tmpdir(), "weft-bench-"));
const browser = await chromium.launchPersistentContext(profile, {
  executablePath: findChromium(),
  args: [...WEBGPU, ...VULKAN],
});
try {
  const page = await browser.newPage();
  const loaded = new AbortController();
  await page.exposeFunction("onLoaded", () => loaded.abort());
  await page.goto(server.url);
  await page.setInputFiles("input", model);
  const adapter = await page.evaluate(async () => {
    const { vendor, architecture } = (await navigator.gpu.requestAdapter()).info;
    return `${vendor} ${architecture}`;
  });
  const measuring = page.evaluate(
    async ([engine, download, settings]) => {
      const source = download ? "/model.gguf" : document.querySelector("input").files[0];
      return (await import("/engines.js"))[engine](source, settings);
    },
    [engine, values.download, settings],
  );
  const [figures, scriptBytes] = await Promise.all([
    measuring,
    engine === "weft" ? peakMemory(page, loaded.signal) : null,
  ]);
  const host = `Chromium ${browser.browser().version()}`;
  console.log(JSON.stringify({ engine, host, adapter, ...figures, script_bytes: scriptBytes }));
} finally {
  await browser.close();
  server.close();
  await rm(profile, { recursive: true, force: true });
}
