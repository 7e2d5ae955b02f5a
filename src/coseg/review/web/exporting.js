// The export dialog. It shows the options of the chosen format alone, and keeps the outcome until the next export.

import { byId, field, make } from "../../report/web/dom.js";
import { dialog } from "./dialogs.js";
import { wordsOf } from "./request.js";
import { classes, state, watch } from "./store.js";
import { act } from "./sync.js";

const form = /** @type {HTMLFormElement} */ (byId("export-form"));
const rows = /** @type {HTMLLabelElement[]} */ ([...form.querySelectorAll("label[data-formats]")]);
const controlOf = (/** @type {HTMLLabelElement} */ row) => /** @type {HTMLInputElement} */ (row.control);
const ticked = () => [...byId("export-classes").querySelectorAll("input")].filter(box => box.checked).map(box => Number(box.value));
let seen = 0; // the revision whose classes are listed

/** @param {string[]} lines */
function report(lines, isError = false) {
  Object.assign(byId("export-outcome"), { textContent: lines.join("\n"), className: isError ? "lines error" : "lines" });
  byId("export-outcome").scrollIntoView();
}

function showFields() {
  for (const row of rows) row.hidden = controlOf(row).disabled = !row.dataset.formats?.split(" ").includes(field("format").value);
  field("start-export").disabled = !ticked().length || Boolean(state.job?.running);
  byId("no-class").hidden = ticked().length > 0;
}

function listClasses() {
  const unticked = [...byId("export-classes").querySelectorAll("input")].filter(box => !box.checked).map(box => Number(box.value));
  byId("export-classes").replaceChildren(...classes().map(({ id, name }) =>
    make("label", {}, make("input", { type: "checkbox", value: String(id), checked: !unticked.includes(id) }), name)));
  seen = state.revision;
  showFields();
}

export function openExport() {
  listClasses();
  dialog("export").showModal();
}

form.onchange = showFields;
byId("export-form").onsubmit = async event => {
  event.preventDefault();
  const given = rows.map(controlOf).filter(input => !input.disabled && (input.type === "checkbox" ? input.checked : input.value));
  const options = Object.fromEntries(given.map(input => [input.name, input.type === "checkbox" || input.value]));
  try {
    await act("export", {}, { ...options, format: field("format").value, classes: ticked() }, seen);
  } catch (error) {
    report([wordsOf(error)], true);
  }
};

watch(["result"], () => dialog("export").open && listClasses());
watch(["job"], () => {
  const { job } = state;
  showFields();
  if (job?.kind === "export") report(job.running ? [`${job.step}…`] : job.error ? [job.error] : job.told, Boolean(job.error));
});
