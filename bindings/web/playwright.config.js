import { defineConfig } from "@playwright/test";

import { findChromium, WEBGPU } from "./tests/support/chromium.js";

export default defineConfig({
  testDir: "tests",
  grepInvert: process.env.WEFT_LONG ? undefined : /@long/,
  timeout: 600_000,
  expect: { timeout: 240_000 },
  fullyParallel: true,
  workers: 2,
  reporter: "list",
  projects: [
    { name: "sources", testMatch: "sources.spec.js" },
    { name: "install", testMatch: "install.setup.js" },
    { name: "package", testMatch: "*.spec.js", testIgnore: "sources.spec.js", dependencies: ["install"] },
  ],
  use: { launchOptions: { executablePath: findChromium(), args: WEBGPU } },
});
