// From what the user names to the files of a model.
import { WeftError } from "../errors.ts";
import { diskFolder, type Folder, listDiskFolder, listServerFolder, pickedFolder, serverFolder } from "./folder.ts";
import { Hub, parseHubName } from "./hub.ts";
import { blobFile, diskFile } from "./local-file.ts";
import { node } from "./node.ts";
import { RemoteFile } from "./remote-file.ts";
import type { FileRules, ModelFile, Source, SourceOptions } from "./source.ts";
import { Transfer } from "./transfer.ts";

type Item = string | URL | Blob;

/** For a file that has none. */
const DEFAULT_NAME = "model.gguf";

function isItem(source: unknown): source is Item {
  return (typeof source === "string" && source !== "") || source instanceof URL || source instanceof Blob;
}

/** In Node, a string with no scheme is a path. In a browser it is relative to the page. */
function locate(item: string | URL): URL {
  if (typeof item !== "string") return item;
  if (node && !/^[a-z][a-z0-9+.-]+:/i.test(item)) return node.url.pathToFileURL(item);
  const url = URL.parse(item, globalThis.document?.baseURI ?? globalThis.location?.href);
  if (!url) throw new WeftError(`${item} is neither a hub name nor a URL`);
  return url;
}

function pathOf(url: URL): string[] {
  if (url.protocol === "blob:" || url.protocol === "data:") return [DEFAULT_NAME];
  return url.pathname.split("/").map((part) => decodeURIComponent(part.replace(/%(?![0-9a-f]{2})/gi, "%25")));
}

/** Names each file by its path from the deepest folder that holds them all, or alone if they lie far apart. */
function namesOf(items: (URL | Blob)[]): string[] {
  const paths = items.map((item) => (item instanceof URL ? pathOf(item) : [(item as File).name ?? DEFAULT_NAME]));
  const top = paths.reduce((a, b) => (b.length < a.length ? b : a)).slice(0, -1);
  const inside = (path: string[]) => top.every((part, index) => part === path[index]);
  return paths.map((path) => path.slice(inside(path) ? top.length : -1).join("/"));
}

class Opener {
  readonly #rules: FileRules;
  readonly #transfer: Transfer;
  /** Every file that was opened, or tried. */
  readonly files = new Map<string, Promise<ModelFile>>();

  constructor(rules: FileRules, transfer: Transfer) {
    this.#rules = rules;
    this.#transfer = transfer;
  }

  async open(source: Source): Promise<ModelFile[]> {
    const items = isItem(source) ? [source] : Array.from(source ?? []);
    if (items.length === 0 || !items.every(isItem)) {
      throw new WeftError("give a model as a hub name, a URL, a file, or a list of URLs or files");
    }
    if (items.every((item): item is File => Boolean((item as File).webkitRelativePath))) {
      return this.#choose(pickedFolder(items, this.#transfer));
    }
    return items.length === 1 && !(items[0] instanceof Blob) ? this.#named(items[0]) : this.#listed(items);
  }

  async #named(name: string | URL): Promise<ModelFile[]> {
    const url = () => locate(name);
    const hubName = typeof name === "string" ? parseHubName(name) : undefined;
    const path = node && url().protocol === "file:" ? node.url.fileURLToPath(url()) : undefined;
    const onDisk = path === undefined ? undefined : await node?.fs.stat(path).catch(() => undefined);
    if (hubName && !onDisk) {
      return new Hub(hubName.repo, this.#transfer).open(hubName.tag, (folder) => this.#choose(folder, hubName.tag));
    }

    // A GGUF file may be one shard of several.
    const file = pathOf(url()).at(-1)!;
    if (node && path !== undefined) {
      if (onDisk?.isDirectory()) {
        return this.#choose(diskFolder(path, await listDiskFolder(path, node), node, this.#transfer));
      }
      if (file.endsWith(".gguf")) {
        return this.#choose(diskFolder(node.path.dirname(path), [file], node, this.#transfer));
      }
    } else if (url().protocol.startsWith("http") && (file === "" || file.endsWith(".gguf"))) {
      const names = file ? [file] : await listServerFolder(url(), this.#rules.folderFileNames(), this.#transfer);
      return this.#choose(serverFolder(url(), names, this.#transfer));
    }
    return this.#listed([name]);
  }

  #listed(items: Item[]): Promise<ModelFile[]> {
    const located = items.map((item) => (item instanceof Blob ? item : locate(item)));
    const names = namesOf(located);
    const twice = names.find((name, index) => names.indexOf(name) !== index);
    if (twice !== undefined) throw new WeftError(`two of the model's files are named ${twice}`);
    return Promise.all(names.map((name, index) => this.#once(name, () => this.#file(name, located[index]))));
  }

  async #file(name: string, item: URL | Blob): Promise<ModelFile> {
    if (item instanceof Blob) return blobFile(name, item, this.#transfer);
    if (item.protocol.startsWith("http")) return RemoteFile.at(name, item, this.#transfer);
    if (node && item.protocol === "file:") return diskFile(name, node.url.fileURLToPath(item), node, this.#transfer);
    const response = await fetch(item).catch((cause) => {
      throw new WeftError(`cannot read ${item.href.slice(0, 200)}`, { cause });
    });
    return blobFile(name, await response.blob(), this.#transfer);
  }

  async #choose(folder: Folder, tag = ""): Promise<ModelFile[]> {
    const open = (name: string) => this.#once(name, async () => folder.open(name));
    const names = await this.#rules.selectFiles(folder.names, tag, async (name) => {
      const file = await open(name);
      return new TextDecoder().decode(await file.read(0, file.size));
    });
    return Promise.all(names.map(open));
  }

  #once(name: string, open: () => Promise<ModelFile>): Promise<ModelFile> {
    if (!this.files.has(name)) this.files.set(name, open());
    return this.files.get(name)!;
  }
}

/** Opens a model's files, which the caller closes. Their bytes are fetched as they are read. */
export async function openSource(source: Source, rules: FileRules, options: SourceOptions = {}): Promise<ModelFile[]> {
  options.signal?.throwIfAborted();
  const failure = new AbortController();
  const transfer = new Transfer({ ...options, signal: AbortSignal.any([failure.signal, options.signal ?? []].flat()) });
  const opener = new Opener(rules, transfer);
  let files: ModelFile[] = [];
  try {
    const opened = await opener.open(source);
    transfer.startReporting();
    return (files = opened);
  } catch (error) {
    failure.abort(error);
    throw error;
  } finally {
    for (const result of await Promise.allSettled(opener.files.values())) {
      if (result.status === "fulfilled" && !files.includes(result.value)) await result.value.close();
    }
  }
}
