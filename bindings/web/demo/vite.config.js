import { join } from "node:path";

const repository = join(import.meta.dirname, "../../..");

export default {
  base: "./",
  resolve: {
    alias: { "weft-gpu": join(repository, "bindings/web/dist/index.js"), "@chat": join(repository, "apps/chat") },
  },
  build: { outDir: join(repository, "build/demo"), emptyOutDir: true },
  publicDir: false,
};
