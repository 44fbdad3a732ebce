import * as weft from "weft-gpu";

import { check } from "./check.js";

Object.assign(globalThis, { check, weft });

globalThis.checkInWorker = (...request) =>
  new Promise((resolve, reject) => {
    const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(message));
    worker.postMessage(request);
  });
