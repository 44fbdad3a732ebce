// Where install.setup.js leaves what the other tests use.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";

export const PACKAGE = join(import.meta.dirname, "../..");
export const REPOSITORY = join(PACKAGE, "../..");
export const WEFT = join(process.env.WEFT_BIN ?? join(REPOSITORY, "build/bin"), "weft");

/** Outside the repository, so that nothing resolves to the package's sources or its tools. */
export const SCRATCH = join(tmpdir(), `weft-web-tests-${crc32(REPOSITORY)}`);
export const PROJECT = join(SCRATCH, "project");
export const DEMO = join(SCRATCH, "demo");
export const TINY_GGUF = join(SCRATCH, "chat.gguf");

export const CACHES = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
export const REAL_GGUF = join(CACHES, "weft/models/web-tests-smollm2-q4_k_m.gguf");
export const CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
export const TRANSLATOR = "google-t5/t5-small";
export const EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2";

/** The files of a repository that native weft has downloaded, by name. */
export function downloadedFiles(repo) {
  const hub = process.env.HF_HUB_CACHE ?? join(process.env.HF_HOME ?? join(CACHES, "huggingface"), "hub");
  const folder = join(hub, `models--${repo.replace("/", "--")}`);
  const snapshot = join(folder, "snapshots", readFileSync(join(folder, "refs/main"), "utf8").trim());
  const names = readdirSync(snapshot, { recursive: true }).filter((name) => name.includes("."));
  return Object.fromEntries(names.map((name) => [name, join(snapshot, name)]));
}

export function run(program, parameters, options) {
  return execFileSync(program, parameters.map(String), { encoding: "utf8", stdio: "pipe", ...options });
}
