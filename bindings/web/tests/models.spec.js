/* global weft */
// Trained models give what native weft gives.
import { expect } from "@playwright/test";

import { CHAT_MODEL, EMBEDDER, REAL_GGUF, TRANSLATOR } from "./support/paths.js";
import { BASELINE, native, nativeReply, test } from "./support/site.js";

async function streamReply([source, disable, prompt, options]) {
  const generation = (await weft.load(source, { disable })).generate(prompt, options);
  let streamed = "";
  for await (const text of generation) streamed += text;
  return { ...(await generation), streamed };
}

function testBoth(title, check) {
  test(`${title}, in Node`, ({ node, site }) => check(node, site));
  test(`${title}, in Chromium`, { tag: "@long" }, ({ app, site }) => check(app, site));
}

test("a GGUF file continues a text with the native tokens, in Chromium", async ({ app }) => {
  // No token of it is a near-tie, which another driver might round the other way.
  const request = ["A B C D", { raw: true, temperature: 0, maxTokens: 4 }];
  const reply = await app.evaluate(streamReply, ["/models/real.gguf", [], ...request]);
  expect(reply).toMatchObject(nativeReply(REAL_GGUF, ...request));
  expect(reply.streamed).toBe(" E F G H");
});

const chats = {
  "a GGUF file on baseline WebGPU": [REAL_GGUF, BASELINE, (site) => `${site.url}/models/real.gguf`],
  "a hub name @long": [CHAT_MODEL, [], () => CHAT_MODEL],
};
for (const [title, [nativeSource, disable, sourceOn]] of Object.entries(chats)) {
  testBoth(`${title} answers with the native tokens`, async (host, site) => {
    const request = ["What is the capital of France?", { temperature: 0, maxTokens: 8 }];
    const reply = await host.evaluate(streamReply, [sourceOn(site), disable, ...request]);
    expect(reply).toMatchObject(nativeReply(nativeSource, ...request));
    expect(reply.streamed).toBe(reply.text);
    expect(reply.text).toContain("Paris");
  });
}

testBoth("a translation with beams is the native one @long", async (host) => {
  const texts = ["The house is small.", "Good morning."];
  const translations = await host.evaluate(
    async ([source, texts]) => (await weft.load(source)).translate(texts, { source: "en", target: "de", beam: 4 }),
    [TRANSLATOR, texts],
  );
  const options = ["--from", "en", "--to", "de", "--beam", 4, "--json"];
  expect(translations).toEqual(native(["translate", TRANSLATOR, ...options], texts.join("\n\n")).map((s) => s.text));
  expect(translations[0]).toContain("Haus");
});

testBoth("a folder's URL gives the native embeddings", async (host, site) => {
  const texts = ["A cat", "Émile's naïve 猫"];
  const vectors = await host.evaluate(
    async ([source, texts]) => (await (await weft.load(source)).embed(texts)).map((vector) => [...vector]),
    [`${site.url}/${EMBEDDER}/resolve/c0ffee/`, texts],
  );
  const expected = native(["embed", EMBEDDER], texts.join("\n"));
  expect(vectors).toEqual(expected.map((vector) => vector.map((value) => expect.closeTo(value, 3))));
});
