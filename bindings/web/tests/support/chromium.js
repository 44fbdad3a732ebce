// How the tests and the benchmark start Chromium.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The one that WEFT_CHROMIUM names, or else the one on the PATH. */
export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = process.env.WEFT_CHROMIUM || folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!path) throw new Error("install Chromium, or set WEFT_CHROMIUM to its path");
  return path;
}

/** Turns WebGPU on under Linux. With no other flag, it runs on the CPU. */
export const WEBGPU = ["--enable-unsafe-webgpu"];

/** Lets headless Chromium use a GPU, with the f16 that wllama needs. */
export const VULKAN = [
  "--enable-gpu",
  "--ignore-gpu-blocklist",
  "--use-angle=vulkan",
  "--enable-features=Vulkan",
  "--disable-vulkan-surface",
  "--enable-dawn-features=vulkan_enable_f16_on_nvidia",
];
