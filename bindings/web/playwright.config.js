import { defineConfig } from "@playwright/test";

import { findChromium, WEBGPU } from "./tests/support/chromium.js";

export default defineConfig({
  testDir: "tests",
  grepInvert: process.env.WEFT_LONG ? undefined : /@long/,
  timeout: 600_000,
  expect: { timeout: 300_000 },
  workers: 2,
  reporter: "list",
  use: { launchOptions: { executablePath: findChromium(), args: WEBGPU } },
});
