// Translates as the user types. Only the paragraphs that changed are translated again.
import { ModelBar } from "./model-bar.js";

const MODELS = [
  "Helsinki-NLP/opus-mt-en-de",
  "Helsinki-NLP/opus-mt-en-fr",
  "Helsinki-NLP/opus-mt-es-en",
  "google-t5/t5-small",
  "facebook/nllb-200-distilled-600M",
];
const PAUSE_MS = 150;

const byId = (id) => document.getElementById(id);

export function startTranslation() {
  const bar = new ModelBar("translation", MODELS);
  const [original, from, to, output] = ["original", "from", "to", "translation"].map(byId);
  let known = new Map();
  let running;
  let timer;

  async function translate(signal) {
    // The blank lines between paragraphs are kept as they are.
    const parts = original.value.split(/(\n\s*\n)/);
    const fresh = [...new Set(parts)].filter((part) => part.trim() && !known.has(part));
    if (fresh.length > 0) {
      if (!bar.model) throw new Error("Load a model first.");
      const start = performance.now();
      const languages = { source: from.value.trim() || undefined, target: to.value.trim() || undefined };
      const results = await bar.model.translate(fresh, { ...languages, signal });
      signal.throwIfAborted();
      fresh.forEach((part, index) => known.set(part, results[index]));
      const ms = performance.now() - start;
      const words = results.join(" ").match(/\S+/g)?.length ?? 0;
      byId("translation-note").textContent =
        `${Math.round(ms)} ms · ${((1000 * words) / ms).toFixed(1)} words a second`;
    }
    known = new Map(parts.map((part) => [part, known.get(part) ?? part]));
    output.textContent = parts.map((part) => known.get(part)).join("");
  }

  async function update(signal) {
    let problem = "";
    await translate(signal).catch((error) => {
      bar.noteError(error);
      problem = error.message;
    });
    if (signal.aborted) return;
    byId("translation-problem").textContent = problem;
    if (problem) output.textContent = "";
    output.ariaBusy = "false";
  }

  function schedule() {
    running?.abort();
    running = new AbortController();
    output.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE_MS, running.signal);
  }

  function startAfresh() {
    known.clear();
    schedule();
  }

  byId("translate-panel").prepend(bar.node);
  original.addEventListener("input", schedule);
  from.addEventListener("input", startAfresh);
  to.addEventListener("input", startAfresh);
  bar.addEventListener("load", () => {
    original.focus();
    startAfresh();
  });
}
