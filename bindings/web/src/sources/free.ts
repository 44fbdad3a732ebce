/** Frees the bytes now, unless they share their buffer. Browsers let a gigabyte pile up before they collect any. */
export function free(bytes: Uint8Array<ArrayBuffer>): void {
  if (bytes.length > 0 && bytes.length === bytes.buffer.byteLength) bytes.buffer.transfer(0);
}
