// Prints the compressed size of all the code in dist/, as a line of JSON.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";

const dist = join(import.meta.dirname, "../dist");
const code = readdirSync(dist).filter((name) => /\.(js|wasm)$/.test(name));
const total = (compress) => code.reduce((sum, name) => sum + compress(readFileSync(join(dist, name))).length, 0);
console.log(
  JSON.stringify({ gzip: total((bytes) => gzipSync(bytes, { level: 9 })), brotli: total(brotliCompressSync) }),
);
