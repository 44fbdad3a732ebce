// The server's chat page, on a model in this one.
import { startChat } from "@chat/chat.js";
import markup from "@chat/index.html?raw";

import { ModelBar } from "./model-bar.js";

const MODELS = [
  "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF",
  "HuggingFaceTB/SmolLM2-135M-Instruct",
  "Qwen/Qwen3-0.6B-GGUF",
  "Qwen/Qwen2.5-1.5B-Instruct-GGUF:Q4_K_M",
];

/** Parts a reply that starts with `<think>`. A tag that may be only half there yet is held back. */
function parted(reply) {
  if ("<think>".startsWith(reply.trimStart())) return { reasoning: "", text: "" };
  const [, reasoning, text = ""] = /^\s*<think>\s*(.*?)(?:<\/think>\s*(.*)|<\/?[think]*)?$/s.exec(reply) ?? [];
  return reasoning === undefined ? { reasoning: "", text: reply } : { reasoning, text };
}

export function startChatPanel() {
  const bar = new ModelBar("language", MODELS);
  const page = new DOMParser().parseFromString(markup, "text/html");
  const tools = Object.assign(document.createElement("div"), { className: "chat-tools" });
  tools.append(...page.querySelectorAll("header :is(#model, button)"));
  page.querySelector("#composer").before(tools);
  document.getElementById("chat-panel").append(bar.node, ...page.querySelectorAll("main, footer, dialog"));
  bar.addEventListener("load", () => {
    document.getElementById("problem").textContent = "";
    document.getElementById("message").focus();
  });

  startChat({
    name: async () => "",
    async *reply(messages, { temperature, maxTokens }, signal) {
      if (!bar.model) throw new Error("Load a model first.");
      try {
        const generation = bar.model.chat(messages, { temperature, maxTokens, signal });
        let [whole, shown] = ["", parted("")];
        for await (const piece of generation) {
          const now = parted((whole += piece));
          yield { reasoning: now.reasoning.slice(shown.reasoning.length), text: now.text.slice(shown.text.length) };
          shown = now;
        }
        const { tokenIds, finishReason } = await generation;
        yield { tokens: tokenIds.length, cutShort: finishReason === "length" };
      } catch (error) {
        bar.noteError(error);
        throw error;
      }
    },
  });
}
