// Repositories of the Hugging Face hub.
import { WeftError } from "../errors.ts";
import { readRecord } from "./cache.ts";
import { escapePath, type Folder, LISTING } from "./folder.ts";
import { type Address, Answer, retrying } from "./http.ts";
import { node } from "./node.ts";
import { RemoteFile } from "./remote-file.ts";
import type { Transfer } from "./transfer.ts";

const MAX_PAGES = 200;

export interface HubName {
  repo: string;
  tag: string;
}

interface Listing {
  commit: string;
  files: { name: string; size: number; hash: string }[];
}

interface TreeEntry {
  type: string;
  path: string;
  size: number;
  oid: string;
  lfs?: { oid: string };
}

/** Undefined for what can only be a URL or a path. */
export function parseHubName(name: string): HubName | undefined {
  const match = /^([\w-][\w.-]*\/[\w-][\w.-]*)(?::(.*))?$/.exec(name);
  if (!match || (match[2] === undefined && /\.(gguf|safetensors|json|pth|pt|st|bin)$/.test(name))) return undefined;
  return { repo: match[1], tag: match[2] ?? "" };
}

export class Hub {
  readonly #repo: string;
  readonly #transfer: Transfer;
  readonly #endpoint: string;
  readonly #token: string | undefined;

  constructor(repo: string, transfer: Transfer) {
    const { endpoint, token } = transfer.options;
    this.#repo = repo;
    this.#transfer = transfer;
    this.#endpoint = (endpoint || node?.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
    this.#token = (token ?? node?.env.HF_TOKEN)?.trim();
  }

  /**
   * Gives the repository to `choose`. A model stays at the commit of its first load, so a later one needs no network.
   * If the hub has dropped that commit, the next load starts afresh.
   */
  async open<T>(tag: string, choose: (folder: Folder) => Promise<T>): Promise<T> {
    const { cache } = this.#transfer;
    const shelf = await cache.shelf(`${this.#endpoint}/${this.#repo}:${tag}`);
    const forget = () => void shelf?.delete(LISTING).catch(() => {});
    const cached = await readRecord<Listing>(shelf, LISTING);
    const listing = cached?.files ? cached : await this.#list();
    const chosen = await choose(this.#folder(listing, forget));
    if (listing !== cached) await cache.put(shelf, LISTING, JSON.stringify(listing));
    return chosen;
  }

  #folder({ commit, files }: Listing, onMissing: () => void): Folder {
    const open = (name: string) => {
      const file = files.find((file) => file.name === name);
      if (!file) throw new WeftError(`${this.#repo}: the repository lacks the file ${name}`);
      const path = `/${this.#repo}/resolve/${commit}/${escapePath(name)}`;
      const address = this.#address(path, `${this.#repo}/${name}`, (status) => {
        if (status === 404) onMissing();
        if (status !== 401 && status !== 403) return undefined;
        return `if the model is gated, accept its terms at ${this.#endpoint}/${this.#repo} and pass a valid token`;
      });
      const key = `${this.#endpoint}/${this.#repo}/${name}`;
      return RemoteFile.pinned(name, address, { ...file, key }, this.#transfer);
    };
    return { names: files.map((file) => file.name), open };
  }

  #address(path: string, label: string, advice: Address["advice"]): Address {
    const headers = this.#token ? { Authorization: `Bearer ${this.#token}` } : undefined;
    return { url: this.#endpoint + path, label, headers, advice };
  }

  async #list(): Promise<Listing> {
    const api = `/api/models/${this.#repo}`;
    const commit = (await this.#json<{ sha?: string } | null>(`${api}/revision/main`)).value?.sha ?? "";
    if (!/^[0-9a-f]+$/.test(commit)) throw new WeftError(`${this.#repo}: the hub named no valid commit`);
    const listing: Listing = { commit, files: [] };
    for (let page = 0, query = "?recursive=true"; query; page++) {
      if (page === MAX_PAGES) throw new WeftError(`${this.#repo}: the hub's file list has over ${MAX_PAGES} pages`);
      const { value, link } = await this.#json<TreeEntry[]>(`${api}/tree/${commit}${query}`);
      if (!Array.isArray(value)) throw new WeftError(`${this.#repo}: the hub's file list is not a JSON array`);
      for (const { type, path, size, oid, lfs } of value) {
        if (type === "file") listing.files.push({ name: path, size, hash: lfs?.oid ?? oid });
      }
      // Only the query is taken, so that the token goes nowhere else.
      query = /(\?[^>]*)>; rel="next"/.exec(link)?.[1] ?? "";
    }
    return listing;
  }

  async #json<T>(path: string): Promise<{ value: T; link: string }> {
    const { signal } = this.#transfer.options;
    // The hub answers 401 for a repository that does not exist too, so as not to reveal private ones.
    const address = this.#address(path, this.#repo, (status) =>
      status === 401 || status === 404 ? "the hub shows no such repository; if it is private, pass a token" : undefined,
    );
    const get = async () => {
      const answer = await Answer.to(address, { signal });
      const parts = [];
      try {
        for (let part; (part = await answer.next());) parts.push(part);
      } finally {
        answer.close();
      }
      return { text: await new Blob(parts).text(), link: answer.headers.get("Link") ?? "" };
    };
    const { text, link } = await retrying(get, signal);
    try {
      return { value: JSON.parse(text) as T, link };
    } catch (cause) {
      throw new WeftError(`${this.#repo}: the hub's answer is not JSON; check the endpoint and any proxy`, { cause });
    }
  }
}
