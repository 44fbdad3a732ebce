// Downloads and their cache, in Chromium and in Node, against servers that misbehave.
import { createCipheriv, hash } from "node:crypto";
import { mkdirSync, readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { test as base, expect } from "@playwright/test";

import { FileServer } from "./support/file-server.js";
import { addRepository } from "./support/mock-hub.js";
import * as inNode from "./support/read-source.js";

const MiB = 1 << 20;
const PAGE = "\n<!DOCTYPE html><title>Sign in to the network</title>";
const IN_BOTH = /^(cuts every answer|ignores ranges|hides its headers|a web page)$/;

function noise(size, seed) {
  return createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size));
}
const digests = (files) => Object.fromEntries(Object.entries(files).map(([name, b]) => [name, hash("sha256", b)]));

const WEIGHTS = noise(9 * MiB + 5, 1); // Two pieces of the cache.
const MODEL = digests({ "model.gguf": WEIGHTS });
const FOLDER = {
  "config.json": Buffer.from("\ufeff{}"),
  "1_Pooling/config.json": Buffer.from("[]"),
  "model.safetensors": noise(1000, 2),
};

const test = base.extend({
  // Another origin than the page's.
  // eslint-disable-next-line no-empty-pattern
  async server({}, use) {
    const server = await FileServer.start({ "/model.gguf": WEIGHTS });
    await use(server);
    server.close();
  },
});

function writeFolder(folder, files) {
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}

const chromiumTest = test.extend({
  async host({ page }, use) {
    const site = await FileServer.start({
      "/": join(import.meta.dirname, ".."),
      "/index.html": Buffer.from("<input id=files type=file multiple><input id=folder type=file webkitdirectory>"),
      "/models/tiny/model.gguf": WEIGHTS,
    });
    await page.goto(site.url);
    const module = await page.evaluateHandle(() => import("/tests/support/read-source.js"));
    const inspector = await page.context().newCDPSession(page);
    await use({
      module,
      read: (...parameters) => module.evaluate((module, parameters) => module.readSource(...parameters), parameters),
      clear: () => module.evaluate((module) => module.clearCache()),
      limitCache: () => inspector.send("Storage.overrideQuotaForOrigin", { origin: site.url, quotaSize: 4 * MiB }),
      damageCache: () =>
        page.evaluate(async () => {
          const cache = await caches.open((await caches.keys())[0]);
          const [first, second] = (await cache.keys()).filter((entry) => !entry.url.endsWith(".json"));
          await Promise.all([cache.put(first, new Response("x")), cache.delete(second)]);
        }),
    });
    site.close();
  },
});

const nodeTest = test.extend({
  // eslint-disable-next-line no-empty-pattern
  async host({}, use, info) {
    const home = process.env.XDG_CACHE_HOME;
    const folder = (process.env.XDG_CACHE_HOME = info.outputPath("cache"));
    await use({
      read: inNode.readSource,
      clear: inNode.clearCache,
      limitCache: () => writeFolder(folder, { weft: "A file where the folder belongs." }),
      damageCache() {
        const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
        for (const path of paths.filter((path) => statSync(path).isFile())) truncateSync(path, 1);
      },
    });
    process.env.XDG_CACHE_HOME = home ?? "";
  },
});

for (const [name, test] of Object.entries({ Chromium: chromiumTest, Node: nodeTest })) {
  test.describe(name, () => {
    // Both hosts run the same code on a server's answers, so Chromium takes only a few of them by default.
    const tagFor = (fault = "") => ({ tag: name === "Node" || IN_BOTH.test(fault) ? [] : "@long" });

    /** With a sound server, a load gives the right bytes, and the next one fetches none. */
    async function expectRecovery(host, server) {
      server.fault = () => undefined;
      expect(await host.read(`${server.url}/model.gguf`)).toMatchObject({ digests: MODEL });
      server.takeSent();
      expect(await host.read(`${server.url}/model.gguf`)).toMatchObject({ digests: MODEL });
      expect(server.takeSent()).toBe(0);
    }

    test("a second load fetches nothing, even with the server gone, until the cache is cleared", async ({
      host,
      server,
    }) => {
      const url = `${server.url}/model.gguf`;
      const total = WEIGHTS.length;
      const first = await host.read(url);
      expect(first).toMatchObject({ digests: MODEL, warnings: [] });
      expect(first.progress.at(-1)).toEqual({ loaded: total, total, downloaded: total });
      const loaded = first.progress.map((progress) => progress.loaded);
      expect(loaded).toEqual(loaded.toSorted((a, b) => a - b));

      await host.clear();
      expect((await host.read(url)).progress.at(-1).downloaded).toBe(total);
      await expectRecovery(host, server);
      for (const fault of [{ status: 503 }, { body: PAGE }]) {
        server.fault = () => fault;
        expect(await host.read(url)).toMatchObject({ digests: MODEL });
      }
      server.close();
      expect((await host.read(url)).progress.at(-1)).toEqual({ loaded: total, total, downloaded: 0 });
    });

    const nuisances = {
      "cuts every answer": () => ({ cutAfter: 3 * MiB }),
      "shortens ranges": () => ({ maxRange: 5 * MiB }),
      "ignores ranges": () => ({ ignoreRanges: true }),
      "ignores ranges and cuts an answer": (count) => ({ ignoreRanges: true, cutAfter: count ? undefined : 8.5 * MiB }),
      "gives no size": () => ({ ignoreRanges: true, headers: { "Content-Length": null } }),
      "hides its headers": () => ({ headers: { "Access-Control-Expose-Headers": null } }),
      "calls the file HTML": () => ({ headers: { "Content-Type": "text/html" } }),
      "is overloaded now and then": (count) => ({ status: count % 3 === 0 ? 503 : undefined }),
      "refuses HEAD": (_, { method }) => ({ status: method === "HEAD" ? 405 : undefined }),
    };
    for (const [behaviour, fault] of Object.entries(nuisances)) {
      test(
        `a server that ${behaviour} gives the file, which is cached`,
        tagFor(behaviour),
        async ({ host, server }) => {
          let count = 0;
          server.fault = (request) => fault(count++, request);
          for (const downloaded of [WEIGHTS.length, 0]) {
            const result = await host.read(`${server.url}/model.gguf`);
            expect(result).toMatchObject({ digests: MODEL, warnings: [] });
            expect(result.progress.at(-1)).toEqual({ loaded: WEIGHTS.length, total: WEIGHTS.length, downloaded });
          }
        },
      );
    }

    const later = (fault) => (request) => (request.start > 0 ? fault : undefined);
    const failures = {
      "a missing file": [() => ({ status: 404 }), "HTTP 404"],
      "a web page": [() => ({ body: PAGE }), "a web page in place of the file"],
      "a web page halfway": [later({ body: PAGE }), "a web page in place of the file"],
      "one byte halfway": [later({ body: "G" }), "changed on the server"],
      "another version halfway": [later({ headers: { ETag: '"new"' } }), "changed on the server"],
    };
    for (const [failure, [fault, message]] of Object.entries(failures)) {
      test(`${failure} is reported, and is not cached`, tagFor(failure), async ({ host, server }) => {
        server.fault = fault;
        expect((await host.read(`${server.url}/model.gguf`)).error).toMatch(new RegExp(`^WeftError: .*${message}`));
        await expectRecovery(host, server);
      });
    }

    test("a load after a cut fetches only the rest", async ({ host, server }) => {
      server.fault = ({ start }) => ({ cutAfter: start >= 8 * MiB ? 0 : undefined });
      expect((await host.read(`${server.url}/model.gguf`)).error).toMatch(/^WeftError: .*(was cut|cannot be reached)/);
      server.fault = () => undefined;
      server.takeSent();
      expect(await host.read(`${server.url}/model.gguf`)).toMatchObject({ digests: MODEL });
      expect(server.takeSent()).toBe(WEIGHTS.length - 8 * MiB);
    });

    test("an abort ends a download that has stalled", async ({ host, server }) => {
      server.fault = later({ stallAfter: 100 });
      expect((await host.read(`${server.url}/model.gguf`, { abortAt: 1 })).error).toMatch(/^AbortError/);
      await expectRecovery(host, server);
    });

    test(
      "a file that has changed, from one byte or to the same size, replaces the old",
      tagFor(),
      async ({ host, server }) => {
        for (const bytes of [Buffer.from("G"), noise(WEIGHTS.length, 3), WEIGHTS]) {
          server.files.set("/model.gguf", bytes);
          expect((await host.read(`${server.url}/model.gguf`)).digests).toEqual(digests({ "model.gguf": bytes }));
        }
      },
    );

    test("a load repairs damaged entries", async ({ host, server }) => {
      await host.read(`${server.url}/model.gguf`);
      await host.damageCache();
      await expectRecovery(host, server);
    });

    for (const ignoreRanges of [false, true]) {
      test(`a full cache warns once and loads, ${ignoreRanges ? "without" : "with"} ranges`, async ({
        host,
        server,
      }) => {
        server.fault = () => ({ ignoreRanges });
        await host.limitCache();
        for (let load = 0; load < 2; load++) {
          const warnings = [expect.stringMatching(name === "Node" ? /cannot cache/ : /quota is full/)];
          expect(await host.read(`${server.url}/model.gguf`)).toMatchObject({ digests: MODEL, warnings });
        }
      });
    }

    test("with the cache off, nothing is kept", tagFor(), async ({ host, server }) => {
      expect(await host.read(`${server.url}/model.gguf`, { cache: false })).toMatchObject({ digests: MODEL });
      expect((await host.read(`${server.url}/model.gguf`)).progress.at(-1).downloaded).toBe(WEIGHTS.length);
    });

    test("a folder's URL and a list of URLs give the same files", tagFor(), async ({ host, server }) => {
      for (const [file, bytes] of Object.entries(FOLDER)) server.files.set(`/my model/${file}`, bytes);
      const frontPage = { body: PAGE, headers: { "Content-Type": "text/html" } };
      server.fault = ({ path }) => (server.files.has(path) ? undefined : frontPage);
      const folder = `${server.url}/my model/`;
      expect((await host.read(folder)).digests).toEqual(digests(FOLDER));
      expect((await host.read(Object.keys(FOLDER).map((file) => folder + file))).digests).toEqual(digests(FOLDER));
      expect((await host.read(`${server.url}/other/`)).error).toContain("no model's files");
      server.close();
      expect((await host.read(folder)).digests).toEqual(digests(FOLDER));
    });

    test("a hub name fetches the chosen files, and then needs no hub", async ({ host, server }) => {
      addRepository(server, "owner/repo", {
        "a #1/q4.gguf": WEIGHTS,
        "q8.gguf": noise(9, 4),
        "README.md": noise(9, 5),
      });
      const storage = await FileServer.start({ "/blob": WEIGHTS });
      server.fault = ({ path }) => (path.endsWith("q4.gguf") ? { redirect: `${storage.url}/blob` } : undefined);
      const options = { endpoint: `${server.url}/`, token: "secret\n" };
      const expected = digests({ "a #1/q4.gguf": WEIGHTS });
      expect((await host.read("owner/repo:q4", options)).digests).toEqual(expected);
      storage.close();
      expect(new Set(server.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer secret"]));
      expect(storage.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
      expect(server.takeSent(/q8|README/)).toBe(0);
      expect((await host.read("owner/repo:q4", options)).digests).toEqual(expected);
      expect(server.requests).toEqual([]);
    });

    test("the hub's refusals say what to do, and a dropped commit is replaced", tagFor(), async ({ host, server }) => {
      const read = () => host.read("owner/repo", { endpoint: server.url });
      expect((await read()).error).toContain("no such repository");
      addRepository(server, "owner/repo", { "model.gguf": WEIGHTS });
      server.fault = () => ({ body: PAGE });
      expect((await read()).error).toContain("a web page");
      server.fault = ({ path }) => ({ status: path.includes("resolve") ? 403 : undefined });
      expect((await read()).error).toContain("accept its terms");
      server.fault = () => undefined;
      server.files.clear();
      addRepository(server, "owner/repo", { "model.gguf": WEIGHTS }, "beef");
      expect((await read()).error).toContain("HTTP 404");
      server.fault = ({ path }) => ({ ignoreRanges: path.includes("resolve") });
      expect((await read()).digests).toEqual(MODEL);
    });

    test("what is no source is refused", tagFor(), async ({ host }) => {
      for (const source of [undefined, "", [], 5, [{}]])
        expect((await host.read(source)).error).toContain("give a model");
    });
  });
}

chromiumTest("picked files, a picked folder, and a URL relative to the page", async ({ host, page }, info) => {
  const folder = writeFolder(info.outputPath("model"), { ...FOLDER, "README.md": "Not needed." });
  await page.setInputFiles("#folder", folder);
  await page.setInputFiles("#files", [join(folder, "config.json"), join(folder, "model.safetensors")]);
  const picked = (id) => host.module.evaluate((module, id) => module.readSource(document.getElementById(id).files), id);
  expect((await picked("folder")).digests).toEqual(digests(FOLDER));
  expect(Object.keys((await picked("files")).digests)).toEqual(["config.json", "model.safetensors"]);
  expect((await host.read("models/tiny/model.gguf")).digests).toEqual(MODEL);
});

nodeTest("paths of files and folders", async ({ host }, info) => {
  const folder = writeFolder(info.outputPath("100% #1"), FOLDER);
  expect((await host.read(folder)).digests).toEqual(digests(FOLDER));
  expect(Object.keys((await host.read(join(folder, "model.safetensors"))).digests)).toEqual(["model.safetensors"]);
  expect((await host.read(join(folder, "missing.gguf"))).error).toContain("missing.gguf: file not found");
});
