// Keys, and the guards that keep one press or one double click from making two edits.

import { byId, make } from "../../report/web/dom.js";
import { commands, isPossible } from "./commands.js";

/** @type {Record<string, string>} */
const NAMES = { " ": "Space", ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", "=": "+" };
const keyed = Object.values(commands).filter(command => command.key);

/** @param {KeyboardEvent} event */
function keyOf({ key, shiftKey }) {
  const name = NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return shiftKey && keyed.some(command => command.key === `Shift+${name}`) ? `Shift+${name}` : name;
}

addEventListener("keydown", event => {
  const [key, target] = [keyOf(event), /** @type {HTMLElement} */ (event.target)];
  const isTyping = target.matches("select, input:not([type=checkbox], [type=range])") && !["Enter", "Escape"].includes(key);
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && !key.endsWith("Z"));
  if (event.repeat && key === "Enter") event.preventDefault(); // it would press a button again and again
  if (isTyping || isBrowsers || document.querySelector("dialog[open]")) return;
  const command = keyed.find(each => each.key === key && isPossible(each));
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) command.run();
});

// The second click of a double click may land on a button that has moved under the mouse.
addEventListener("click", event => {
  const button = /** @type {HTMLElement} */ (event.target).closest("button");
  if (button && event.detail > 1 && !commands[button.id]?.repeats) {
    event.preventDefault();
    event.stopPropagation();
  }
  if (button && event.detail && !button.closest("dialog")) button.blur(); // or Enter would press it again
}, { capture: true });

byId("key-list").append(...keyed.map(({ key = "", help }) => make("div", {}, make("kbd", {}, key), help)));
