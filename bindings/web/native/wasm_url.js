export const wasmUrl = new URL("engine.wasm", import.meta.url);
