// A server of files on loopback, which can misbehave as real ones do.
import { once } from "node:events";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { stripTypeScriptTypes } from "node:module";
import { extname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { crc32 } from "node:zlib";

const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".ts": "text/javascript",
  ".wasm": "application/wasm",
};

/**
 * @typedef {object} Fault
 * @property {number} [status]  Answers with this and nothing else.
 * @property {string | Buffer} [body]  Sends this in place of the file, with no regard to ranges.
 * @property {string} [redirect]
 * @property {boolean} [ignoreRanges]
 * @property {number} [maxRange]  Gives at most this many bytes of a range.
 * @property {number} [cutAfter]  Drops the connection after this many bytes.
 * @property {number} [stallAfter]  Sends no more than this many bytes, and stays connected.
 * @property {object} [headers]  Replaces headers, or with null removes them.
 */

export class FileServer {
  /** From a URL's path to its bytes, or to a path on disk. A folder's ends in a slash. */
  files = new Map();
  /** @type {(request: {path: string, method: string, start: number, headers: object}) => Fault | undefined} */
  fault = () => undefined;
  /** Every request, with the count of bytes that it was sent. */
  requests = [];
  url = "";
  #server = createServer((request, response) => this.#answer(request, response).catch(() => response.destroy()));

  static async start(files = {}) {
    const server = new FileServer();
    server.files = new Map(Object.entries(files));
    await once(server.#server.listen(0, "127.0.0.1"), "listening");
    server.url = `http://127.0.0.1:${server.#server.address().port}`;
    return server;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** How many bytes were sent of the paths that match, since the last call. */
  takeSent(pattern = /./) {
    return this.requests.splice(0).reduce((sum, { path, sent }) => sum + (pattern.test(path) ? sent : 0), 0);
  }

  #find(path) {
    let file = this.files.get(path.endsWith("/") ? `${path}index.html` : path);
    const folder = [...this.files.keys()].findLast((key) => key.endsWith("/") && path.startsWith(key));
    if (!file && folder) file = join(this.files.get(folder), path.slice(folder.length) || "index.html");
    if (typeof file === "string" && !statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
    return file && path.endsWith(".ts") ? Buffer.from(stripTypeScriptTypes(readFileSync(file, "utf8"))) : file;
  }

  async #answer(request, response) {
    const url = new URL(request.url, this.url);
    const path = decodeURIComponent(url.pathname);
    const range = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "");
    const { method, headers } = request;
    const entry = { path, query: url.search, method, headers, start: Number(range?.[1] ?? 0), sent: 0 };
    const cors = { "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Authorization" };
    if (method === "OPTIONS") return response.writeHead(204, cors).end();
    this.requests.push(entry);
    const fault = this.fault(entry) ?? {};
    if (fault.redirect) return response.writeHead(302, { ...cors, Location: fault.redirect }).end();
    const file = fault.body === undefined ? this.#find(path) : Buffer.from(fault.body);
    if (fault.status || !file) return response.writeHead(fault.status ?? 404, cors).end();

    const onDisk = typeof file === "string" ? statSync(file) : undefined;
    const size = onDisk?.size ?? file.length;
    const ranged = range && size > 0 && !fault.ignoreRanges && fault.body === undefined;
    const start = ranged ? entry.start : 0;
    const end = ranged ? Math.min(size, Number(range[2] || size) + 1, start + (fault.maxRange ?? size)) : size;
    const sentHeaders = {
      ...cors,
      "Access-Control-Expose-Headers": "*",
      "Content-Type": path.endsWith("/") ? TYPES[".html"] : (TYPES[extname(path)] ?? "application/octet-stream"),
      "Content-Length": end - start,
      "Content-Range": ranged ? `bytes ${start}-${end - 1}/${size}` : null,
      ETag: `"${onDisk?.mtimeMs ?? crc32(file)}"`,
      ...fault.headers,
    };
    response.writeHead(
      ranged ? 206 : 200,
      Object.fromEntries(Object.entries(sentHeaders).filter(([, v]) => v !== null)),
    );
    if (method === "HEAD" || size === 0) return response.end();

    const stop = Math.min(end, start + (fault.cutAfter ?? fault.stallAfter ?? size));
    entry.sent = stop - start;
    const body =
      onDisk && stop > start
        ? createReadStream(file, { start, end: stop - 1, highWaterMark: 1 << 20 })
        : Readable.from([onDisk ? "" : file.subarray(start, stop)]);
    await pipeline(body, response, { end: stop === end });
    if (stop < end && fault.cutAfter !== undefined) response.socket.end();
  }
}
