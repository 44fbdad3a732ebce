/** A whole number, or the bytes of anything else. */
export type Field = number | Uint8Array;

/** The fields of a Protocol Buffers message, with their numbers. Throws if it is malformed. */
export function* fieldsOf(message: Uint8Array): Generator<[number, Field]> {
  let at = 0;
  const take = (size: number) => {
    if (at + size > message.length) throw new Error("the message is truncated");
    return message.subarray(at, (at += size));
  };
  const varint = () => {
    let value = 0;
    for (let scale = 1; at < message.length; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (message[at++] < 128) return value;
    }
    throw new Error("the message is truncated");
  };
  const readers: Record<number, () => Field> = {
    0: varint,
    1: () => take(8),
    2: () => take(varint()),
    5: () => take(4),
  };
  while (at < message.length) {
    const key = varint();
    yield [key >>> 3, readers[key & 7]()];
  }
}
