// Places that hold files by name: on a server, on disk, or picked by the user.
import { WeftError } from "../errors.ts";
import { readRecord } from "./cache.ts";
import { Answer, isHtml, retrying, StatusError } from "./http.ts";
import { blobFile, diskFile } from "./local-file.ts";
import type { Node } from "./node.ts";
import { RemoteFile } from "./remote-file.ts";
import type { ModelFile } from "./source.ts";
import type { Transfer } from "./transfer.ts";

export interface Folder {
  /** The files that are known to be there. */
  names: string[];
  open(name: string): Promise<ModelFile>;
}

export const LISTING = "listing.json";

export function escapePath(name: string): string {
  return name.split("/").map(encodeURIComponent).join("/");
}

/** The files beside `url` share its query, which may hold a signature. */
export function serverFolder(url: URL, names: string[], transfer: Transfer): Folder {
  return { names, open: (name) => RemoteFile.at(name, new URL(escapePath(name) + url.search, url), transfer) };
}

/** Asks a server which of `candidates` it has. If it shows no model, the last listing stands. */
export async function listServerFolder(url: URL, candidates: string[], transfer: Transfer): Promise<string[]> {
  const { signal } = transfer.options;
  const shelf = await transfer.cache.shelf(url.href);
  const cached = await readRecord<string[]>(shelf, LISTING);
  const exists = async (name: string) => {
    const address = { url: new URL(escapePath(name) + url.search, url).href, label: url.origin + url.pathname };
    const ask = () => Answer.to(address, { method: "HEAD", signal });
    try {
      // Many sites answer with their front page where a file is missing.
      return !isHtml((await (cached ? ask() : retrying(ask, signal))).headers);
    } catch (error) {
      if (error instanceof StatusError) return false;
      throw error;
    }
  };
  try {
    const found = await Promise.all(candidates.map(exists));
    const names = candidates.filter((_, index) => found[index]);
    if (names.length === 0)
      throw new WeftError(`${url.origin + url.pathname}: the server shows no model's files there`);
    await transfer.cache.put(shelf, LISTING, JSON.stringify(names));
    return names;
  } catch (error) {
    if (!cached || signal?.aborted) throw error;
    return cached;
  }
}

export function diskFolder(path: string, names: string[], node: Node, transfer: Transfer): Folder {
  return { names, open: (name) => diskFile(name, node.path.join(path, name), node, transfer) };
}

export async function listDiskFolder(folder: string, { fs, path }: Node): Promise<string[]> {
  const entries = await fs.readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory()).map((entry) => path.join(entry.parentPath, entry.name));
  return files.map((file) => path.relative(folder, file).replaceAll(path.sep, "/"));
}

/** What `<input webkitdirectory>` gives. */
export function pickedFolder(files: File[], transfer: Transfer): Folder {
  const named = new Map(files.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, ""), file]));
  const open = (name: string) => {
    const file = named.get(name);
    if (!file) throw new WeftError(`the folder lacks the file ${name}`);
    return Promise.resolve(blobFile(name, file, transfer));
  };
  return { names: [...named.keys()], open };
}
