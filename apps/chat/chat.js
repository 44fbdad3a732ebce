// The chat's interface. It knows nothing of where the model runs, and never turns text into markup.

/**
 * @typedef {object} Backend
 * @property {(settings: object) => Promise<string>} name  The model's.
 * @property {(messages: object[], settings: object, signal: AbortSignal) => AsyncIterable<Piece>} reply
 *   Both may throw an error whose `needsKey` is true.
 * @typedef {{text?: string, reasoning?: string, tokens?: number, cutShort?: boolean}} Piece
 */

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Marks code blocks, inline code and bold. All else is shown as it is. */
function formatted(text) {
  const blocks = text.split(/(?:^|\n) *```[^\n`]*(?:\n|$)/);
  return blocks.flatMap((block, index) => {
    if (index % 2 === 1) return element("pre", { tabIndex: 0, dir: "ltr" }, block);
    return block.split(/(`[^`\n]+`|\*\*[^*\s][^*\n]*\*\*)/).map((part, at) => {
      if (at % 2 === 0) return part;
      return part[0] === "`" ? element("code", {}, part.slice(1, -1)) : element("strong", {}, part.slice(2, -2));
    });
  });
}

/** One reply on the page. It is drawn at most once a frame, however fast its tokens come. */
class ReplyView {
  text = "";
  reasoning = "";
  #body = element("div", { className: "text", dir: "auto" });
  #thought = element("div", { dir: "auto" });
  #details = element("details", { hidden: true }, element("summary", {}, "Reasoning"), this.#thought);
  #note = element("small", {});
  #frame = 0;
  #started;
  #notes = [];
  node = element("article", { ariaLabel: "Reply", ariaBusy: "true" }, this.#details, this.#body, this.#note);

  add({ text = "", reasoning = "", tokens = 0, cutShort = false }) {
    if (text || reasoning) this.#started ??= performance.now();
    this.text += text;
    this.reasoning += reasoning;
    if (cutShort) this.#notes.push("Cut short at the token limit");
    const seconds = (performance.now() - this.#started) / 1000;
    if (tokens > 1 && seconds > 0) this.#notes.push(`${tokens} tokens`, `${((tokens - 1) / seconds).toFixed(1)} a second`);
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  finish(note) {
    if (note) this.#notes.push(note);
    this.node.ariaBusy = "false";
    this.#draw();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const scroller = byId("scroller");
    const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
    this.#details.hidden = !this.reasoning;
    this.#thought.textContent = this.reasoning;
    this.#body.replaceChildren(...formatted(this.text));
    this.#note.textContent = this.#notes.join(" · ");
    if (following) scroller.scrollTop = scroller.scrollHeight;
  }
}

/** @param {Backend} backend */
export function startChat(backend) {
  const input = byId("message");
  const dialog = byId("settings");
  const fields = dialog.querySelector("form").elements;
  let messages = [];
  let running = null;

  function settings() {
    const number = (field) => (field.value === "" ? undefined : field.valueAsNumber);
    return { temperature: number(fields.temperature), maxTokens: number(fields.maxTokens), key: fields.key.value.trim() };
  }

  function report(error) {
    byId("problem").textContent = error?.message ?? "";
    if (error?.needsKey) byId("key-field").hidden = false;
  }

  function askForKey(error) {
    if (!error.needsKey || dialog.open) return;
    dialog.showModal();
    fields.key.focus();
  }

  async function showModel() {
    byId("model").textContent = await backend.name(settings());
    report(null);
  }

  function fitInput() {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  }

  async function send(content) {
    const history = messages;
    const asked = { role: "user", content };
    const system = fields.system.value.trim() ? [{ role: "system", content: fields.system.value }] : [];
    const question = element("article", { className: "user", ariaLabel: "You", dir: "auto" }, content);
    const view = new ReplyView();
    byId("turns").append(question, view.node);
    byId("scroller").scrollTop = byId("scroller").scrollHeight;
    byId("send").textContent = "Stop";
    report(null);
    running = new AbortController();
    try {
      for await (const piece of backend.reply([...system, ...history, asked], settings(), running.signal)) view.add(piece);
      view.finish();
    } catch (error) {
      view.finish("Stopped");
      if (!running.signal.aborted) report(error);
      askForKey(error);
    }
    running = null;
    byId("send").textContent = "Send";
    if (history !== messages) return; // A new chat has begun.
    if (view.text || view.reasoning) {
      messages.push(asked, { role: "assistant", content: view.text });
    } else {
      // Nothing came of it, so the message goes back to be sent again.
      question.remove();
      view.node.remove();
      input.value = [content, input.value].filter(Boolean).join("\n");
      fitInput();
    }
  }

  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    const content = input.value;
    if (running) return running.abort();
    if (!content.trim()) return;
    input.value = "";
    fitInput();
    input.focus();
    send(content);
  });
  input.addEventListener("input", fitInput);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    if (!running) byId("composer").requestSubmit();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !dialog.open) running?.abort();
  });
  byId("clear").addEventListener("click", () => {
    running?.abort();
    messages = [];
    byId("turns").replaceChildren();
    report(null);
    input.focus();
  });
  byId("show-settings").addEventListener("click", () => dialog.showModal());
  dialog.addEventListener("close", () => showModel().catch(report));
  showModel().catch((error) => {
    report(error);
    askForKey(error);
  });
}
