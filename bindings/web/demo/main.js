import { deviceInfo } from "weft-gpu";

import { startChatPanel } from "./chat-panel.js";
import { startPlayground } from "./playground.js";
import { startTranslation } from "./translation.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const nameOf = (tab) => tab.id.replace("-tab", "");

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  history.replaceState(null, "", `#${nameOf(chosen)}`);
}

function selectFromAddress() {
  select(tabs.find((tab) => `#${nameOf(tab)}` === location.hash) ?? tabs[0]);
}

for (const [index, tab] of tabs.entries()) {
  tab.addEventListener("click", () => select(tab));
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    select(tabs.at(next % tabs.length));
    tabs.at(next % tabs.length).focus();
  });
}
addEventListener("hashchange", selectFromAddress);

startChatPanel();
startTranslation();
startPlayground();
selectFromAddress();

const adapter = document.getElementById("adapter");
deviceInfo().then(
  ({ name, software, features }) => {
    adapter.textContent = software ? `${name} (on the CPU, slow)` : name;
    adapter.title = `Features in use: ${features.join(", ")}`;
    adapter.classList.toggle("software", software);
  },
  (error) => {
    adapter.textContent = error.message;
    adapter.className = "missing";
  },
);
