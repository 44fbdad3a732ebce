// Reads a source as a load does, in a page or in Node. A plain rule stands in for the engine's choice of files.
import { openSource } from "../../src/sources/open.ts";

export { clearCache } from "../../src/sources/cache.ts";

const WINDOW_BYTES = 3_000_001;

const rules = {
  folderFileNames: () => ["config.json", "1_Pooling/config.json", "model.safetensors", "tokenizer.json"],
  async selectFiles(names, tag, readText) {
    if (names.includes("config.json")) JSON.parse(await readText("config.json"));
    return names.filter((name) => name.includes(tag) && !name.endsWith(".md"));
  },
};

/** Several windows at once, in a scattered order. */
async function digestOf(file) {
  const bytes = new Uint8Array(file.size);
  const offsets = Array.from({ length: Math.ceil(file.size / WINDOW_BYTES) }, (_, index) => index * WINDOW_BYTES);
  offsets.sort((a, b) => (a % 7) - (b % 7));
  const reader = async () => {
    for (let at; (at = offsets.shift()) !== undefined;) {
      bytes.set(await file.read(at, Math.min(WINDOW_BYTES, file.size - at)), at);
    }
  };
  await Promise.all([reader(), reader()]);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Gives each file's SHA-256 by name, or the error. It aborts once `abortAt` bytes have been downloaded. */
export async function readSource(source, { abortAt = Infinity, ...options } = {}) {
  const result = { digests: {}, progress: [], warnings: [] };
  const controller = new AbortController();
  const onProgress = (progress) => {
    result.progress.push(progress);
    if (progress.downloaded >= abortAt) controller.abort();
  };
  const onWarning = (message) => result.warnings.push(message);
  let files = [];
  try {
    files = await openSource(source, rules, { ...options, onProgress, onWarning, signal: controller.signal });
    for (const file of files) result.digests[file.name] = await digestOf(file);
  } catch (error) {
    result.error = `${error.name}: ${error.message}`;
  }
  await Promise.all(files.map((file) => file.close()));
  return result;
}
