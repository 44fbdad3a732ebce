/* global weft, gpuLog, outcome */
// Caching, cancelling and failing, and how much a model asks of the browser.
import { readFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { TINY_GGUF } from "./support/paths.js";
import { GREEDY, nativeReply, test } from "./support/site.js";

// One token after the start marker, which takes the fewest shaders.
const PROMPT = " a";
const LOST = /^DeviceError: .* was lost/;

/** Runs in the page before its scripts. */
function instrument() {
  const log = (globalThis.gpuLog = { devices: [], destroyed: 0, reads: 0 });
  const after = (type, name, note) => {
    const method = type.prototype[name];
    type.prototype[name] = function (...parameters) {
      const result = method.apply(this, parameters);
      note(result);
      return result;
    };
  };
  after(GPUAdapter, "requestDevice", (device) => device.then((device) => log.devices.push(device)));
  after(GPUDevice, "destroy", () => log.destroyed++);
  after(GPUBuffer, "mapAsync", () => log.reads++);
  globalThis.outcome = (work) =>
    work.then(
      () => "no error",
      (error) => `${error.name}: ${error.message}`,
    );
}
test.beforeEach(({ context }) => context.addInitScript(instrument));

const loadError = (page) =>
  page.evaluate(() => outcome(weft.load("/models/chat.gguf").then((model) => model.dispose())));

test("a second load fetches no weights, and dispose frees the device", async ({ app, site }) => {
  const { progress, afterDispose, held } = await app.evaluate(async () => {
    let progress;
    const model = await weft.load("/models/chat.gguf", { onProgress: (latest) => (progress = latest) });
    const running = outcome(model.generate("a"));
    model.dispose();
    const afterDispose = [await running, await outcome(model.generate("a"))];
    return { progress, afterDispose, held: model.gpuBytes + gpuLog.devices.length - gpuLog.destroyed };
  });
  const size = readFileSync(TINY_GGUF).length;
  expect(progress).toEqual({ loaded: size, total: size, downloaded: size });
  expect(afterDispose).toEqual(Array(2).fill("WeftError: the model has been disposed"));
  expect(held).toBe(0);

  await app.reload();
  site.takeSent();
  expect(await loadError(app)).toBe("no error");
  expect(site.takeSent(/gguf/)).toBe(0);
});

test("with no WebGPU or no adapter, a load says so and fetches nothing", async ({ app, site }) => {
  await app.evaluate(() => void (GPU.prototype.requestAdapter = async () => null));
  expect(await loadError(app)).toMatch(/^DeviceError: WebGPU found no adapter/);
  await app.evaluate(() => delete Navigator.prototype.gpu);
  expect(await loadError(app)).toMatch(/^DeviceError: WebGPU is not available: this browser lacks it/);
  await app.evaluate(() => Object.defineProperty(globalThis, "isSecureContext", { value: false }));
  expect(await loadError(app)).toMatch(/^DeviceError: .*HTTPS or localhost/);
  expect(site.takeSent(/gguf/)).toBe(0);
});

// One test, since each model that replies costs many seconds of compiling.
test("a model is right after failed loads and cancelled replies, until its device is lost", async ({ app, site }) => {
  await test.step("a file that is cut short or is no model is named", async () => {
    const whole = readFileSync(TINY_GGUF);
    for (const bytes of [whole.subarray(0, 1), whole.subarray(0, whole.length >> 1), Buffer.alloc(5000, "text")]) {
      site.files.set("/models/chat.gguf", bytes);
      expect(await loadError(app)).toMatch(/^WeftError: .*chat\.gguf/);
    }
    site.files.set("/models/chat.gguf", whole);
  });

  await test.step("too little memory names the size", async () => {
    const error = await app.evaluate(async () => {
      // As on a full GPU: each large buffer is invalid, and its scope has the reason.
      const { createBuffer, popErrorScope } = GPUDevice.prototype;
      let refused = false;
      GPUDevice.prototype.createBuffer = function (descriptor) {
        refused = descriptor.size > 20_000;
        if (!refused) return createBuffer.call(this, descriptor);
        this.pushErrorScope("validation");
        const invalid = createBuffer.call(this, { ...descriptor, usage: 0 });
        popErrorScope.call(this).catch(() => {});
        return invalid;
      };
      GPUDevice.prototype.popErrorScope = function () {
        const [error, wasRefused] = [popErrorScope.call(this), refused];
        refused = false;
        return wasRefused ? error.then(() => new GPUOutOfMemoryError("full")) : error;
      };
      const error = await outcome(weft.load("/models/chat.gguf"));
      Object.assign(GPUDevice.prototype, { createBuffer, popErrorScope });
      return error;
    });
    expect(error).toMatch(/^DeviceError: .* out of memory: \d+ MiB/);
  });

  await test.step("a load is cancelled, and another loses its device", async () => {
    const errors = await app.evaluate(async () => {
      const stop = new AbortController();
      return [
        await outcome(weft.load("/models/chat.gguf", { signal: stop.signal, onProgress: () => stop.abort() })),
        await outcome(weft.load("/models/chat.gguf", { onProgress: () => gpuLog.devices.at(-1).destroy() })),
      ];
    });
    expect(errors).toEqual([expect.stringMatching(/^AbortError/), expect.stringMatching(LOST)]);
  });

  await test.step("replies are cancelled by a signal and by leaving the loop", async () => {
    const endings = await app.evaluate(async (prompt) => {
      const model = (globalThis.model = await weft.load("/models/chat.gguf"));
      const stop = new AbortController();
      const read = async (signal, onText) => {
        const generation = model.generate(prompt, { temperature: 0, maxTokens: 400, signal });
        for await (const text of generation) if (onText(text)) break;
        return (await generation).finishReason;
      };
      return [await outcome(read(stop.signal, () => stop.abort())), await read(undefined, () => true)];
    }, PROMPT);
    expect(endings).toEqual([expect.stringMatching(/^AbortError/), "cancelled"]);
  });

  await test.step("the next reply is right, and takes at most one readback a token", async () => {
    const { reply, reads } = await app.evaluate(
      async (request) => {
        gpuLog.reads = 0;
        return { reply: await model.generate(...request), reads: gpuLog.reads };
      },
      [PROMPT, GREEDY],
    );
    expect(reply).toMatchObject(nativeReply(TINY_GGUF, PROMPT));
    expect(reads).toBeLessThanOrEqual(GREEDY.maxTokens);
  });

  await test.step("a lost device rejects every call", async () => {
    const errors = await app.evaluate(async (prompt) => {
      const running = model.generate(prompt, { temperature: 0, maxTokens: 400 });
      const waiting = outcome(model.generate(prompt));
      await running[Symbol.asyncIterator]().next();
      gpuLog.devices.at(-1).destroy();
      return [await outcome(running), await waiting, await outcome(model.generate(prompt))];
    }, PROMPT);
    expect(errors).toEqual(Array(3).fill(expect.stringMatching(LOST)));
    expect(await loadError(app)).toBe("no error");
  });
});

test("a long prompt goes to the GPU in pieces, few at a time, between which timers run", async ({ node }) => {
  const counts = await node.evaluate(async (source) => {
    const { GPUQueue } = (await import("webgpu")).globals;
    const model = await weft.load(source);
    const counts = { submissions: 0, inFlight: 0, mostInFlight: 0, turns: new Set() };
    const { submit } = GPUQueue.prototype;
    GPUQueue.prototype.submit = function (commands) {
      submit.call(this, commands);
      counts.submissions++;
      counts.mostInFlight = Math.max(counts.mostInFlight, ++counts.inFlight);
      this.onSubmittedWorkDone().then(() => counts.inFlight--);
    };
    setInterval(() => counts.turns.add(counts.submissions));
    await model.generate(" a".repeat(process.env.WEFT_LONG ? 4000 : 1100), { raw: true, maxTokens: 1 });
    return { ...counts, turns: counts.turns.size };
  }, TINY_GGUF);
  expect(counts.submissions).toBeGreaterThan(2);
  expect(counts.mostInFlight).toBeLessThanOrEqual(5);
  expect(counts.turns).toBeGreaterThan(1);
});
