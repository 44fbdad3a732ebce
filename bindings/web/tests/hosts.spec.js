/* global check, checkInWorker */
// The package works wherever it runs, and so do the manual's examples.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { expect } from "@playwright/test";
import { createServer } from "vite";

import { addRepository } from "./support/mock-hub.js";
import { CHAT_MODEL, PROJECT, REPOSITORY, TINY_GGUF } from "./support/paths.js";
import { GREEDY, nativeReply, test } from "./support/site.js";

const PROMPT = "a woven cloth";
const REQUEST = [PROMPT, process.env.WEFT_LONG && GREEDY];

function expectRight(result) {
  const reply = nativeReply(TINY_GGUF, PROMPT);
  expect(result).toMatchObject({ sum: 4950, ...(process.env.WEFT_LONG ? reply : { promptIds: reply.promptIds }) });
}

test("as plain ES modules, with no isolation or JSPI", async ({ page, site }) => {
  await page.addInitScript(() => delete WebAssembly.Suspending && delete WebAssembly.promising);
  await page.goto(`${site.url}/project/plain.html`);
  expect(await page.evaluate(() => crossOriginIsolated)).toBe(false);
  expectRight(await page.evaluate((request) => check("/models/chat.gguf", ...request), REQUEST));
});

test("under Vite's development server", async ({ page, site }) => {
  const vite = await createServer({ root: PROJECT, logLevel: "error", server: { host: "127.0.0.1", port: 0 } });
  try {
    await page.goto((await vite.listen()).resolvedUrls.local[0]);
    await page.waitForFunction(() => globalThis.check);
    expectRight(await page.evaluate((request) => check(...request), [`${site.url}/models/chat.gguf`, ...REQUEST]));
  } finally {
    await vite.close();
  }
});

test("in a Web Worker, from a URL and from a file that the user picks", async ({ app }) => {
  await app.setInputFiles("input", TINY_GGUF);
  expectRight(await app.evaluate((request) => checkInWorker("/models/chat.gguf", ...request), REQUEST));
  expectRight(
    await app.evaluate((request) => checkInWorker(document.querySelector("input").files[0], ...request), REQUEST),
  );
});

const manual = readFileSync(join(REPOSITORY, "docs/browser.md"), "utf8");
for (const section of manual.split(/^##? /m)) {
  const [title, code] = [section.split("\n")[0], /^```js\n(.*?)^```/ms.exec(section)?.[1]];
  if (!code) continue;

  function expectOutput(printed) {
    expect(printed.trim()).not.toBe("");
    // A comment that ends in a list gives what its line prints.
    const plain = (text) => text.replaceAll(" ", "");
    for (const [, list] of code.matchAll(/\/\/.*\[(.*)\]$/gm)) expect(plain(printed)).toContain(plain(list));
  }

  // Each also shows that Node exits by itself.
  test(`the manual's example "${title}", in Node`, async ({ node, site }) => {
    addRepository(site, CHAT_MODEL, { "tiny.gguf": TINY_GGUF });
    const page = "globalThis.document = { body: { append: console.log } };";
    expectOutput(await (title === "Node" ? node.run(code) : node.asInPage(page + code.replace('"/', `"${site.url}/`))));
  });

  if (title === "Node") continue;
  test(`the manual's example "${title}", in Chromium`, { tag: "@long" }, async ({ page, site }) => {
    addRepository(site, CHAT_MODEL, { "tiny.gguf": TINY_GGUF });
    site.files.set("/project/example.js", Buffer.from(code));
    await page.goto(`${site.url}/project/plain.html`);
    const printed = await page.evaluate(async () => {
      const lines = [];
      console.log = (...values) => lines.push(values.join(" "));
      await import("/project/example.js");
      return [...lines, document.body.textContent].join("\n");
    });
    expectOutput(printed);
  });
}
