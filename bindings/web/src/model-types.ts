import type { DeviceInfo, DeviceOptions } from "./device-types.ts";
import type { SourceOptions } from "./sources/source.ts";

export interface LoadOptions extends SourceOptions, DeviceOptions {
  /** A weight format, such as `q4_0`, for the matrices that the file holds as floats. */
  quantize?: string;
  /** Most tokens in a prompt and its reply together. The default is the model's own limit. */
  context?: number;
  /** Of a language model's cached keys and values. 8 takes half the memory. */
  cacheBits?: 8 | 16;
}

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

/** Sampling settings that are left out take the model's own, which are greedy unless its files say otherwise. */
export interface ChatOptions {
  system?: string;
  /** The default is to go on until a stop or a full context. */
  maxTokens?: number;
  /** 0 is greedy. */
  temperature?: number;
  topK?: number;
  topP?: number;
  minP?: number;
  repeatPenalty?: number;
  presencePenalty?: number;
  frequencyPenalty?: number;
  seed?: number;
  /** The reply ends just before the first of these. */
  stop?: string[];
  signal?: AbortSignal;
}

export interface GenerateOptions extends ChatOptions {
  /** Continue the prompt as it is, with no chat template. */
  raw?: boolean;
  /** Only for a model that translates. */
  beam?: number;
}

export interface Reply {
  text: string;
  promptIds: number[];
  tokenIds: number[];
  /** `cancelled` if the loop over the reply was left early. */
  finishReason: "stop" | "length" | "cancelled";
  /** From the request to its first token. */
  prefillMs: number;
  /** From the first token to the last. */
  decodeMs: number;
}

/** Loop over it for the text as it comes, or await it for the whole reply, or do one and then the other. */
export interface Generation extends AsyncIterable<string>, PromiseLike<Reply> {
  /** How many tokens there are so far. */
  readonly tokens: number;
}

export interface TranslateOptions {
  /** A code or a name: `de`, `deu_Latn`, `German`. Needed only where the model has a choice. */
  source?: string;
  target?: string;
  /** 1 is greedy. The default is the model's own setting. */
  beam?: number;
  format?: "text" | "html" | "srt";
  /** In the translation of one sentence. */
  maxTokens?: number;
  /** Given the translation piece by piece, in order, with the index of its text. */
  onText?: (piece: string, index: number) => void;
  signal?: AbortSignal;
}

export interface EmbedOptions {
  /** Told the index of each text that is longer than the context, and so loses its end. */
  onCut?: (index: number) => void;
  signal?: AbortSignal;
}

/** A model on the GPU. Its calls take turns, in the order in which they were made. */
export interface Model {
  /** `language` has generate() and chat(), `translation` translate() and generate(), and `embedding` embed(). */
  readonly kind: "language" | "translation" | "embedding";
  readonly device: DeviceInfo;
  readonly context: number;
  /** The memory in the model's GPU buffers. */
  readonly gpuBytes: number;
  /** The size of its WebAssembly memory, which is the most that it has needed. */
  readonly wasmBytes: number;

  /** Answers `prompt` as a user's message. With `raw`, or if there is no chat template, continues it instead. */
  generate(prompt: string, options?: GenerateOptions): Generation;
  /** The assistant's next turn. Tokens shared with the previous conversation are not computed again. */
  chat(messages: readonly Message[], options?: ChatOptions): Generation;
  translate(text: string, options?: TranslateOptions): Promise<string>;
  translate(texts: readonly string[], options?: TranslateOptions): Promise<string[]>;
  embed(text: string, options?: EmbedOptions): Promise<Float32Array>;
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Float32Array[]>;
  /** The ids of a raw prompt. */
  tokenize(text: string): number[];
  detokenize(ids: readonly number[]): string;
  /** Frees all its memory. Calls under way, and any later, reject. */
  dispose(): void;
}
