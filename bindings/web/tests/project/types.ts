import { arrays, clearCache, load, type Model, type Progress, type Reply } from "weft-gpu";

const model: Model = await load(new URL("https://models.invalid/a.gguf"), { onProgress: (p: Progress) => p.loaded });
export const reply: Reply = await model.chat([{ role: "user", content: "Hello" }], { maxTokens: 1 });
export const translations: string[] = await model.translate(["Hello"], { target: "de" });
export const values: Int32Array = await (await arrays()).arange(3).read("int32");
await clearCache();
// @ts-expect-error A prompt is a string.
model.generate(5);
