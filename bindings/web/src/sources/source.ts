// Where a model's bytes come from.

/**
 * A hub name (`owner/repo`, `owner/repo:Q4_K_M`), the URL of a file or of a folder (ending in `/`), a file that the
 * user picked, or in Node a path. A model of several files may also be a list of them.
 */
export type Source = string | URL | Blob | Iterable<string | URL | Blob>;

/** One file of a model. It is read piece by piece, and never held whole. */
export interface ModelFile {
  /** The path within the model's folder, such as `config.json` or `1_Pooling/config.json`. */
  readonly name: string;
  readonly size: number;
  /** Gives exactly `length` bytes, in a buffer that is then the caller's. Several reads may be under way at once. */
  read(offset: number, length: number, signal?: AbortSignal): Promise<Uint8Array<ArrayBuffer>>;
  /** Lets go of the file's connection or handle. */
  close(): Promise<void>;
}

export interface Progress {
  /** The bytes of all the model's files that have arrived, from the network, the cache or the disk. */
  loaded: number;
  total: number;
  /** How many bytes came over the network. */
  downloaded: number;
}

export interface SourceOptions {
  onProgress?: (progress: Progress) => void;
  /** Told when a download cannot be cached. The default is `console.warn`. */
  onWarning?: (message: string) => void;
  signal?: AbortSignal;
  /** False neither reads nor writes the download cache. */
  cache?: boolean;
  /** A Hugging Face token, for private and gated models. Only the hub gets it. */
  token?: string;
  /** The hub's address, for a mirror. */
  endpoint?: string;
}

/**
 * The engine's choice of a model's files among `names`. It may name shards of a GGUF file that are not listed, and
 * throws if there is no model. `tag` is what follows the colon of a hub name, or is empty.
 */
export type SelectFiles = (
  names: string[],
  tag: string,
  readText: (name: string) => Promise<string>,
) => Promise<string[]>;

/** What the engine knows of models' files. */
export interface FileRules {
  selectFiles: SelectFiles;
  /** Every fixed name that a model's folder may hold, for a folder that has no listing. */
  folderFileNames: () => string[];
}
