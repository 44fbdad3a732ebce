// Times each engine in the page. Both take the same prompts, choose tokens greedily, and give tokens a second.

/** A word to a token. Each run starts with another letter, so that no cached prefix serves it. */
function promptOf(words, run) {
  return ` ${String.fromCharCode(98 + (run % 25))}${" a".repeat(words - 1)}`;
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** `complete(words, tokens, run)` gives the counts and times of both phases. The first run of each compiles shaders. */
async function rates(complete, markers, { prompt, gen, runs }) {
  let run = 0;
  const timed = async (promptTokens, tokens, rate) => {
    const values = [];
    for (let i = 0; i <= runs; i++) {
      const result = await complete(promptOf(promptTokens - markers, run++), tokens);
      if (result.promptTokens !== promptTokens || result.tokens !== tokens) {
        throw new Error(`wanted ${promptTokens} + ${tokens} tokens, got ${result.promptTokens} + ${result.tokens}`);
      }
      values.push(rate(result));
    }
    return median(values.slice(1));
  };
  return {
    decode_tps: await timed(1 + markers, gen + 1, ({ decodeMs }) => (1000 * gen) / decodeMs),
    prefill_tps: await timed(prompt, 1, ({ prefillMs }) => (1000 * prompt) / prefillMs),
  };
}

export async function weft(source, settings) {
  const { load } = await import("/weft/index.js");
  const start = performance.now();
  const model = await load(source, { disable: settings.disable });
  const loadMs = performance.now() - start;
  const { wasmBytes } = model; // It never shrinks, so this is its peak.
  await globalThis.onLoaded();
  const complete = async (text, maxTokens) => {
    const reply = await model.generate(text, { raw: true, temperature: 0, maxTokens });
    return { ...reply, promptTokens: reply.promptIds.length, tokens: reply.tokenIds.length };
  };
  const figures = await rates(complete, model.tokenize(" a").length - 1, settings);
  return { features: model.device.features, load_ms: loadMs, wasm_bytes: wasmBytes, ...figures };
}

export async function wllama(file, settings) {
  const { Wllama } = await import("/wllama/index.js");
  const lines = [];
  const note = (...parts) => lines.push(parts.join(" "));
  const logger = { debug: note, log: note, warn: note, error: note };
  const engine = new Wllama({ default: new URL("/wllama/wasm/wllama.wasm", import.meta.url).href }, { logger });
  engine.setCompat(null);
  const start = performance.now();
  const context = settings.prompt + settings.gen + 2;
  await engine.loadModel([file], { n_ctx: context, n_parallel: 1, flash_attn: true, warmup: false, log_level: 1 });
  const loadMs = performance.now() - start;
  await globalThis.onLoaded();
  const log = lines.join("\n");
  if (!/offloaded (\d+)\/\1 layers/.test(log) || !/WebGPU\S* model buffer/.test(log)) {
    throw new Error(`wllama did not put the whole model on the GPU:\n${log.slice(-1500)}`);
  }
  const greedy = { samplers: ["top_k"], top_k: 1, ignore_eos: true, cache_prompt: false };
  const complete = async (prompt, tokens) => {
    const { timings } = await engine.createCompletion({ prompt, max_tokens: tokens, ...greedy });
    const { prompt_n, predicted_n, prompt_ms, predicted_ms } = timings;
    return { promptTokens: prompt_n, tokens: predicted_n, prefillMs: prompt_ms, decodeMs: predicted_ms };
  };
  const splits = Number(/graph splits = (\d+)/.exec(log)?.[1] ?? /splits = (\d+)/.exec(log)?.[1]);
  const figures = await rates(complete, engine.mustAddBosToken() ? 1 : 0, settings);
  return { graph_splits: splits, load_ms: loadMs, ...figures };
}
