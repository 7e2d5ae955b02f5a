/** @import { ObjectClass } from "../../report/web/types.js" */
import { byId, field } from "../../report/web/dom.js";
import { wordsOf } from "./request.js";
import { state } from "./store.js";

/** @param {string} id */
export const dialog = id => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * Asks for one value. The dialog stays open, with the reason, if the action is refused.
 * @param {string} question
 * @param {{type?: string, value?: string, min?: number, max?: number, required?: boolean, choices?: ObjectClass[]}} kind
 * @param {(answer: string, revision: number) => Promise<boolean>} action given the revision that the user saw
 */
export function ask(question, { type = "text", value = "", min = 0, max = 0, required = true, choices }, action) {
  const [input, select] = [field("answer"), field("choice")];
  let { revision } = state;
  Object.assign(input, { type, value, min, max, required, hidden: Boolean(choices), disabled: Boolean(choices) });
  select.hidden = !choices;
  select.replaceChildren(...(choices ?? []).map(entry => new Option(entry.name, String(entry.id))));
  byId("ask-text").textContent = question;
  byId("ask-error").textContent = "";
  byId("ask").onsubmit = async event => {
    event.preventDefault();
    try {
      if (await action((choices ? select : input).value, revision)) dialog("ask").close();
    } catch (error) {
      byId("ask-error").textContent = wordsOf(error);
      revision = state.revision;
    }
  };
  dialog("ask").showModal();
  if (!choices) input.select();
}

for (const button of document.querySelectorAll("dialog .close")) {
  button.addEventListener("click", () => button.closest("dialog")?.close());
}
