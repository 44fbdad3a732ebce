// Puts repositories on a FileServer, at the paths of the Hugging Face hub.
import { crc32 } from "node:zlib";
import { statSync } from "node:fs";

/** `files` maps each name to its bytes or to a path on disk. */
export function addRepository(server, repo, files, commit = "c0ffee") {
  const tree = Object.entries(files).map(([path, file]) => {
    const size = typeof file === "string" ? statSync(file).size : file.length;
    server.files.set(`/${repo}/resolve/${commit}/${path}`, file);
    return { type: "file", path, size, oid: crc32(file).toString(16) };
  });
  server.files.set(`/api/models/${repo}/revision/main`, Buffer.from(JSON.stringify({ sha: commit })));
  server.files.set(`/api/models/${repo}/tree/${commit}`, Buffer.from(JSON.stringify(tree)));
}
