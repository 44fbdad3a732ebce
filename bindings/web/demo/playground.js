// Runs the user's array code, and shows its kernels and its time.
import { arrays } from "weft-gpu";

import { EXAMPLES } from "./examples.js";

const AsyncFunction = (async () => {}).constructor;
const VALUES_SHOWN = 6;
const LEAST_TIMED_MS = 100;
const WGSL_TOKENS = /(\/\/.*|@\w+|\b(?:fn|let|var|const|struct|if|else|for|loop|break|return)\b|\b\d[\w.]*)/;

const byId = (id) => document.getElementById(id);

function element(tag, properties, children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

function kernelView({ name, workgroups, wgsl }, index) {
  const kindOf = (token) => (token.startsWith("//") ? "comment" : /^\d/.test(token) ? "number" : "keyword");
  const parts = wgsl.split(WGSL_TOKENS);
  const code = parts.map((part, at) => (at % 2 ? element("span", { className: kindOf(part) }, [part]) : part));
  const title = element("summary", {}, [`${name} · ${workgroups.toLocaleString("en")} workgroups`]);
  return element("details", { open: index === 0 }, [title, element("pre", {}, code)]);
}

/** The mean of enough runs to dwarf the wait for the GPU's answer. */
async function milliseconds(weft, compute) {
  for (let runs = 1; ; runs *= 4) {
    const start = performance.now();
    for (let run = 0; run < runs; run++) {
      const result = compute();
      weft.evaluate(result);
      result.dispose();
    }
    await weft.synchronize();
    const elapsed = performance.now() - start;
    if (elapsed >= LEAST_TIMED_MS) return elapsed / runs;
  }
}

async function run(weft, program) {
  const returned = await new AsyncFunction(...Object.keys(weft), `{${program}\n}`)(...Object.values(weft));
  const result = typeof returned === "function" ? returned() : undefined;
  if (!result?.shape) throw new Error("The program must return a function that gives an array.");
  const kernels = weft.explain(result);
  byId("kernels").replaceChildren(...kernels.map(kernelView));

  const { shape, size, dtype } = result;
  weft.evaluate(result);
  const values = await weft.slice(weft.reshape(result, [size]), 0, 0, VALUES_SHOWN).read();
  const shown = Array.from(values, (value) => (dtype.includes("float") ? Number(value.toPrecision(4)) : value));
  byId("values").textContent = `${dtype}[${shape.join(", ")}]: ${shown.join(", ")}${size > VALUES_SHOWN ? ", …" : ""}`;
  if (kernels.length === 0) return "Nothing to compute";

  const ms = await milliseconds(weft, returned);
  const time = ms < 1 ? `${Math.round(1000 * ms)} µs` : `${ms.toFixed(1)} ms`;
  return `${kernels.length} ${kernels.length === 1 ? "kernel" : "kernels"} · ${time}`;
}

export function startPlayground() {
  const [form, example, program] = ["playground", "example", "program"].map(byId);
  let busy = false;
  example.append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
  program.value = EXAMPLES[example.value];
  example.addEventListener("change", () => (program.value = EXAMPLES[example.value]));
  program.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    for (const id of ["kernels", "values", "program-problem"]) byId(id).replaceChildren();
    byId("timing").textContent = "Running";
    // A device for each run, so that all its arrays are freed together.
    let weft;
    try {
      byId("timing").textContent = await run((weft = await arrays()), program.value);
    } catch (error) {
      byId("timing").textContent = "";
      byId("program-problem").textContent = error?.message ?? String(error);
    }
    weft?.dispose();
    busy = false;
  });
}
