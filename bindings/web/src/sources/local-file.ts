// Files on the user's own machine.
import { WeftError } from "../errors.ts";
import type { Node } from "./node.ts";
import type { ModelFile } from "./source.ts";
import { type Transfer, unlessAborted } from "./transfer.ts";

type Bytes = Uint8Array<ArrayBuffer>;

export function checkRange(file: ModelFile, offset: number, length: number): void {
  if (offset < 0 || length < 0 || offset + length > file.size) {
    throw new WeftError(`${file.name} has only ${file.size} bytes, not ${offset + length}; is it cut short?`);
  }
}

function localFile(
  { name, size, close }: Omit<ModelFile, "read">,
  read: (offset: number, length: number) => Promise<Bytes>,
  transfer: Transfer,
): ModelFile {
  let unread = size;
  transfer.add({ total: size });
  const file: ModelFile = {
    name,
    size,
    close,
    async read(offset, length, signal) {
      checkRange(file, offset, length);
      transfer.options.signal?.throwIfAborted();
      const reading = read(offset, length).catch((cause: Error) => {
        throw new WeftError(`cannot read ${name}: ${cause.message}`, { cause });
      });
      const bytes = await unlessAborted(reading, signal);
      if (bytes.length < length) throw new WeftError(`${name} became shorter while it was read`);
      const loaded = Math.min(length, unread);
      unread -= loaded;
      transfer.add({ loaded });
      return bytes;
    },
  };
  return file;
}

export function blobFile(name: string, blob: Blob, transfer: Transfer): ModelFile {
  const read = async (at: number, length: number) => new Uint8Array(await blob.slice(at, at + length).arrayBuffer());
  return localFile({ name, size: blob.size, close: async () => {} }, read, transfer);
}

/** Node's own blobs of files get sizes over 4 GiB wrong. */
export async function diskFile(name: string, path: string, { fs }: Node, transfer: Transfer): Promise<ModelFile> {
  const handle = await fs.open(path).catch((cause: NodeJS.ErrnoException) => {
    throw new WeftError(`${path}: ${cause.code === "ENOENT" ? "file not found" : cause.message}`, { cause });
  });
  const read = async (offset: number, length: number) => {
    const { buffer, bytesRead } = await handle.read(new Uint8Array(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  };
  return localFile({ name, size: (await handle.stat()).size, close: () => handle.close() }, read, transfer);
}
