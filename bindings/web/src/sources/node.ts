// Node's modules, asked for at run time so that bundlers leave them alone.

function modules() {
  return {
    crypto: process.getBuiltinModule("node:crypto"),
    fs: process.getBuiltinModule("node:fs/promises"),
    openAsBlob: process.getBuiltinModule("node:fs").openAsBlob,
    os: process.getBuiltinModule("node:os"),
    path: process.getBuiltinModule("node:path"),
    url: process.getBuiltinModule("node:url"),
    env: process.env,
  };
}

export type Node = ReturnType<typeof modules>;

/** Undefined in a browser. */
export const node = typeof globalThis.process?.getBuiltinModule === "function" ? modules() : undefined;
