// Runs the chat against the server that sent this page.
import { startChat } from "./chat.js";

async function call(path, key, options = {}) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { needsKey: response.status === 401 });
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const whole = (rest + part.value).split("\n\n");
    rest = whole.pop();
    for (const event of whole) {
      if (event === "data: [DONE]") return;
      yield JSON.parse(event.slice("data: ".length));
    }
  }
  throw new Error("The server hung up before the reply had ended.");
}

startChat({
  async name({ key }) {
    const response = await call("v1/models", key);
    return (await response.json()).data[0].id;
  },

  async *reply(messages, { temperature, maxTokens, key }, signal) {
    const request = { messages, temperature, max_tokens: maxTokens, stream: true, stream_options: { include_usage: true } };
    const response = await call("v1/chat/completions", key, { method: "POST", body: JSON.stringify(request), signal });
    for await (const { choices, usage, error } of events(response)) {
      if (error) throw new Error(error.message);
      yield {
        text: choices[0]?.delta.content,
        reasoning: choices[0]?.delta.reasoning_content,
        cutShort: choices[0]?.finish_reason === "length",
        tokens: usage?.completion_tokens,
      };
    }
  },
});
