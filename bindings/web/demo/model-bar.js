// Chooses and loads one panel's model.
import { clearCache, DeviceError, load } from "weft-gpu";

const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");

export class ModelBar extends EventTarget {
  /** Undefined until one has loaded. The bar then sends `load`. */
  model;
  node = document.getElementById("model-bar").content.firstElementChild.cloneNode(true);
  #kind;
  #loading;
  #fields = this.node.elements;

  /** `kind` is the one that the panel can use, and `suggestions` are hub names. */
  constructor(kind, suggestions) {
    super();
    this.#kind = kind;
    const { source, files, folder, pickFiles, pickFolder, clear } = this.#fields;
    const list = Object.assign(this.node.querySelector("datalist"), { id: `${kind}-models` });
    list.append(...suggestions.map((name) => new Option(name)));
    source.setAttribute("list", list.id);
    source.value = suggestions[0];
    this.#say("Runs on your GPU. Your text stays here.");

    this.node.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#loading) this.#loading.abort();
      else this.#load(source.value.trim(), source.value.trim());
    });
    pickFiles.addEventListener("click", () => files.click());
    pickFolder.addEventListener("click", () => folder.click());
    for (const picker of [files, folder]) {
      picker.addEventListener("change", () => {
        const picked = [...picker.files];
        picker.value = "";
        if (picked.length > 0) this.#load(picked, picked[0].webkitRelativePath.split("/")[0] || picked[0].name);
      });
    }
    clear.addEventListener("click", () =>
      clearCache().then(
        () => this.#say("The downloads are deleted."),
        (error) => this.#complain(error.message),
      ),
    );
  }

  /** A panel tells the bar of its errors, since a lost GPU takes the model with it. */
  noteError(error) {
    if (!(error instanceof DeviceError)) return;
    this.#unload();
    this.#say("Load the model again.");
  }

  #say(text, bytes = "") {
    this.node.querySelector("[role=status]").textContent = text;
    this.node.querySelector(".bytes").textContent = bytes;
  }

  #complain(text) {
    this.node.querySelector("[role=alert]").textContent = text;
  }

  #unload() {
    this.model?.dispose();
    this.model = undefined;
  }

  async #load(source, name) {
    this.#loading?.abort();
    const loading = (this.#loading = new AbortController());
    const bar = this.node.querySelector("progress");
    const showBusy = (busy) => {
      this.#fields.load.textContent = busy ? "Cancel" : "Load";
      bar.hidden = !busy;
      bar.removeAttribute("value");
    };
    const onProgress = ({ loaded, total, downloaded }) => {
      Object.assign(bar, { max: total || 1, value: loaded });
      this.#say(downloaded > 0 ? "Downloading" : "Loading", `${megabytes(loaded)} of ${megabytes(total)} MB`);
    };
    this.#unload();
    showBusy(true);
    this.#say("Loading");
    this.#complain("");
    try {
      const start = performance.now();
      const onWarning = (message) => this.#complain(message);
      const model = await load(source, { onProgress, onWarning, signal: loading.signal });
      if (model.kind !== this.#kind) {
        model.dispose();
        throw new Error(`This tab needs a ${this.#kind} model, and ${name} is of the kind "${model.kind}".`);
      }
      this.model = model;
      const seconds = ((performance.now() - start) / 1000).toFixed(1);
      this.#say(`Ready in ${seconds} s`, `· ${megabytes(model.gpuBytes)} MB on the GPU`);
      this.#fields.source.value = name;
      this.dispatchEvent(new Event("load"));
    } catch (error) {
      if (this.#loading !== loading) return;
      this.#say(loading.signal.aborted ? "Cancelled. Loading again goes on from there." : "");
      if (!loading.signal.aborted) this.#complain(error.message);
    }
    this.#loading = undefined;
    showBusy(false);
  }
}
