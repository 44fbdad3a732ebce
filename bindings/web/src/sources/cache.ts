// Where downloads are kept: the Cache API in a browser, and a folder in Node.
import { type Node, node } from "./node.ts";

const FORMAT = "v1";
const CACHE_PREFIX = "weft-downloads/";
// The Cache API names its entries by URL. This one is never requested.
const ENTRY_PREFIX = "https://weft.invalid/";

/** The entries kept for one URL. An entry appears whole or not at all, and may vanish at any time. */
export interface Shelf {
  names(): Promise<string[]>;
  get(name: string): Promise<Blob | undefined>;
  put(name: string, content: Uint8Array<ArrayBuffer> | string): Promise<void>;
  delete(name: string): Promise<unknown>;
}

async function browserShelf(url: string): Promise<Shelf> {
  const cache = await caches.open(`${CACHE_PREFIX}${FORMAT}/${url}`);
  return {
    names: async () => (await cache.keys()).map((entry) => entry.url.slice(ENTRY_PREFIX.length)),
    get: async (name) => (await cache.match(ENTRY_PREFIX + name))?.blob(),
    put: (name, content) => cache.put(ENTRY_PREFIX + name, new Response(content)),
    delete: (name) => cache.delete(ENTRY_PREFIX + name),
  };
}

function cacheFolder({ env, os, path }: Node): string {
  return path.join(env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache"), "weft", "node-downloads");
}

async function folderShelf(url: string, node: Node): Promise<Shelf> {
  const { crypto, fs, openAsBlob, path } = node;
  const folder = path.join(cacheFolder(node), FORMAT, crypto.hash("sha256", url));
  const file = (name: string) => path.join(folder, name);
  await fs.mkdir(folder, { recursive: true });
  return {
    names: () => fs.readdir(folder),
    get: async (name) => openAsBlob(file(name)),
    async put(name, content) {
      const draft = file(`${name}.${crypto.randomUUID()}`);
      try {
        await fs.writeFile(draft, content);
        await fs.rename(draft, file(name));
      } finally {
        await fs.rm(draft, { force: true });
      }
    },
    delete: (name) => fs.rm(file(name), { force: true }),
  };
}

/** One load's use of the cache. A cache that fails is reported once, and is then only read. */
export class DownloadCache {
  writable: boolean;
  readonly #enabled: boolean;
  readonly #warn: (message: string) => void;

  constructor(enabled: boolean, warn: (message: string) => void) {
    this.#enabled = this.writable = enabled;
    this.#warn = warn;
  }

  async shelf(url: string): Promise<Shelf | undefined> {
    if (!this.#enabled) return undefined;
    return (node ? folderShelf(url, node) : browserShelf(url)).catch((error) => void this.#giveUp(error as Error));
  }

  /** Returns whether the entry was stored. */
  async put(shelf: Shelf | undefined, name: string, content: Uint8Array<ArrayBuffer> | string): Promise<boolean> {
    if (!shelf || !this.writable) return false;
    return shelf.put(name, content).then(
      () => true,
      (error) => this.#giveUp(error as Error),
    );
  }

  #giveUp(error: Error): false {
    const cause = error.name === "QuotaExceededError" ? "the site's storage quota is full" : error.message;
    if (this.writable) this.#warn(`weft cannot cache this download (${cause}), so it will be downloaded again`);
    return (this.writable = false);
  }
}

/** A JSON entry, or undefined if it is missing or damaged. */
export async function readRecord<T>(shelf: Shelf | undefined, name: string): Promise<T | undefined> {
  try {
    return JSON.parse((await (await shelf?.get(name))?.text()) ?? "") as T;
  } catch {
    return undefined;
  }
}

/** Deletes every cached download. Models that are loaded go on working. */
export async function clearCache(): Promise<void> {
  if (node) return node.fs.rm(cacheFolder(node), { recursive: true, force: true });
  const names = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX));
  await Promise.all(names.map((name) => caches.delete(name)));
}
