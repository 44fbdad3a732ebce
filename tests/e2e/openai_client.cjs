// Calls the server at the given URL with OpenAI's JavaScript client, and prints the text of its chat.
const assert = require("node:assert/strict");
const { OpenAI, BadRequestError } = require("openai");

async function main(baseURL) {
  const client = new OpenAI({ baseURL, apiKey: "none", maxRetries: 0 });
  const [{ id: model }] = (await client.models.list()).data;
  const input = "What is the capital of France?";
  const chat = { model, messages: [{ role: "user", content: input }], temperature: 0, max_completion_tokens: 8 };

  const text = (await client.chat.completions.create(chat)).choices[0].message.content;
  const streamed = await client.chat.completions.stream({ ...chat, stream_options: { include_usage: true } }).finalChatCompletion();
  assert.equal(streamed.choices[0].message.content, text);
  assert.ok(streamed.usage.completion_tokens > 0);

  const request = { model, input, temperature: 0, max_output_tokens: 8 };
  assert.equal((await client.responses.create(request)).output_text, text);
  let pieces = "";
  await client.responses.stream(request).on("response.output_text.delta", ({ delta }) => (pieces += delta)).done();
  assert.equal(pieces, text);

  const completion = { model, prompt: "One, two,", temperature: 0, max_tokens: 4 };
  pieces = "";
  for await (const chunk of await client.completions.create({ ...completion, stream: true })) pieces += chunk.choices[0].text;
  assert.equal(pieces, (await client.completions.create(completion)).choices[0].text);

  const parameters = { type: "object", properties: { city: { enum: ["Paris", "Rome"] } }, required: ["city"], additionalProperties: false };
  const tools = [{ type: "function", function: { name: "visit", parameters, strict: true } }];
  const calling = { ...chat, tools, tool_choice: "required", parallel_tool_calls: false, max_completion_tokens: 100 };
  const [choice] = (await client.chat.completions.stream(calling).finalChatCompletion()).choices;
  assert.equal(choice.finish_reason, "tool_calls");
  assert.match(choice.message.tool_calls[0].function.parsed_arguments.city, /^(Paris|Rome)$/);

  await assert.rejects(client.chat.completions.create({ ...chat, temperature: 3 }), (error) => {
    return error instanceof BadRequestError && error.param === "temperature";
  });
  console.log(JSON.stringify({ text }));
}

main(process.argv[2]);
