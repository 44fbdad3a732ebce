// Strings in the engine's memory.
import type { Memory } from "../wasm/engine.js";

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

export const decode = (bytes: Uint8Array): string => decoder.decode(bytes);
export const encode = (text: string): Uint8Array => encoder.encode(text);

/** With no size, it ends at a zero. */
export function stringAt({ HEAPU8 }: Memory, address: number, size = HEAPU8.indexOf(0, address) - address): string {
  return decode(HEAPU8.subarray(address, address + size));
}
