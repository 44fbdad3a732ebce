// The demo, and the chat page of `weft serve`, as a visitor uses them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { expect } from "@playwright/test";

import { TINY_GGUF, TRANSLATOR, WEFT } from "./support/paths.js";
import { native, nativeReply, test } from "./support/site.js";

const MARKUP = '<img src="x" onerror="document.title = 1"><b>bold</b>';

async function loadModel(page, source) {
  await page.getByRole("combobox", { name: "Model" }).fill(source);
  await page.keyboard.press("Enter");
}

/** Sends markup, which must stay text, and gets the native reply. */
async function expectChat(page, model) {
  await page.getByRole("button", { name: "Settings" }).press("Enter");
  await page.getByLabel("Temperature").fill("0");
  await page.getByLabel("Most tokens").fill("4");
  await page.keyboard.press("Enter");
  await page.getByRole("textbox", { name: "Message" }).fill(MARKUP);
  await page.keyboard.press("Enter");
  const reply = page.getByRole("article", { name: "Reply" });
  await expect(reply).toHaveAttribute("aria-busy", "false");
  await expect(reply.locator("small")).toContainText(/4 tokens · [\d.]+ a second/);
  await expect(reply.locator(".text")).toHaveText(nativeReply(model, MARKUP, { maxTokens: 4 }).text);
  await expect(page.getByRole("article", { name: "You" })).toHaveText(MARKUP);
  await expect(page.locator("#turns :is(img, b)")).toHaveCount(0);
}

test("the demo chats, after a load that fails", async ({ page, site }) => {
  await page.goto(`${site.url}/demo/`);
  await expect(page.locator("#adapter")).toContainText("on the CPU");
  await loadModel(page, "/models/missing.gguf");
  await expect(page.getByRole("alert").first()).toContainText("HTTP 404");
  await loadModel(page, "/models/chat.gguf");
  await expect(page.getByText("Ready in")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "Message" })).toBeFocused();
  await expectChat(page, TINY_GGUF);
});

test("the demo shows a download's progress, and cancels it", async ({ page, site }) => {
  site.fault = ({ path, start }) => (path.endsWith(".gguf") && start > 0 ? { stallAfter: 1000 } : undefined);
  await page.goto(`${site.url}/demo/`);
  await loadModel(page, "/models/real.gguf");
  await expect(page.getByText(/Downloading \d+ of \d+ MB/)).toBeVisible();
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("Cancelled")).toBeVisible();
});

test("the demo translates as one types, as native weft does", async ({ page, site }) => {
  await page.goto(`${site.url}/demo/#translate`);
  await page.getByLabel("From").fill("English");
  await page.getByLabel("To", { exact: true }).fill("German");
  await loadModel(page, TRANSLATOR);
  await expect(page.getByLabel("Text to translate")).toBeFocused();
  await page.keyboard.type("Good morning.");
  const [{ text }] = native(["translate", TRANSLATOR, "--from", "en", "--to", "de", "--json"], "Good morning.");
  expect(text).toContain("Morgen");
  await expect(page.getByRole("status", { name: "Translation" })).toHaveText(text);
  await page.getByLabel("To", { exact: true }).fill("Klingon");
  await expect(page.locator("#translation-problem")).toContainText("Klingon");
});

test("the playground runs by keyboard, and shows WGSL, a time and errors", async ({ page, site }) => {
  await page.goto(`${site.url}/demo/`);
  await page.getByRole("tab", { name: "Chat" }).press("ArrowLeft");
  await expect(page.getByRole("tab", { name: "Arrays" })).toBeFocused();
  const run = async (program) => {
    await page.getByLabel("Program").fill(program);
    await page.keyboard.press("Control+Enter");
  };
  await run(`throw new Error('${MARKUP}')`);
  await expect(page.locator("#program-problem")).toHaveText(MARKUP);
  await run("const x = array([1, 2, 3]); return () => add(square(x), 1);");
  await expect(page.locator("#timing")).toHaveText(/^1 kernel · [\d.]+ (µs|ms)$/);
  await expect(page.getByLabel("Result")).toHaveText("float32[3]: 2, 5, 10");
  await expect(page.getByLabel("Generated WGSL")).toContainText("@compute");
});

test("each of the playground's examples runs", { tag: "@long" }, async ({ page, site }) => {
  await page.goto(`${site.url}/demo/#arrays`);
  for (const example of await page.getByLabel("Example").getByRole("option").allTextContents()) {
    await page.getByLabel("Example").selectOption(example);
    await page.getByRole("button", { name: "Run" }).click();
    await expect(page.locator("#timing")).not.toHaveText("Running");
    expect(await page.locator("#program-problem").textContent(), example).toBe("");
  }
});

test("the demo fits a phone, follows the colour scheme, and explains a lack of WebGPU", async ({ page, site }) => {
  await page.addInitScript(() => delete Navigator.prototype.gpu);
  await page.setViewportSize({ width: 320, height: 640 });
  await page.goto(`${site.url}/demo/`);
  await expect(page.locator("#adapter")).toContainText("WebGPU is not available");
  for (const tab of await page.getByRole("tab").all()) {
    await tab.click();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
});

test("the server's page chats", async ({ page }) => {
  const server = spawn(WEFT, ["serve", TINY_GGUF, "--port", "0", "--json"], { stdio: ["ignore", "pipe", "ignore"] });
  try {
    const [line] = await once(createInterface(server.stdout), "line");
    await page.goto(JSON.parse(line).url);
    await expect(page.locator("#model")).not.toBeEmpty();
    await expectChat(page, TINY_GGUF);
  } finally {
    server.kill();
  }
});
