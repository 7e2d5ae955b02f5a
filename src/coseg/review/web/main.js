// Starts the page, and draws its header and messages.

import { byId } from "../../report/web/dom.js";
import "./gallery.js";
import "./gestures.js";
import "./keys.js";
import { wordsOf } from "./request.js";
import "./screen.js";
import { classes, state, tell, update, watch } from "./store.js";
import { follow } from "./sync.js";
import "./videos.js";

const TABS = ["queue", "classes", "videos"];

watch(["result"], () => {
  const reviewed = [...state.result.tracks.values()].filter(track => track.reviewed).length;
  byId("totals").textContent = `${state.result.totals()} · ${reviewed} reviewed`;
  byId("undo").title = state.undo ? `Undo: ${state.undo} (Z)` : "";
  byId("redo").title = state.redo ? `Redo: ${state.redo} (Shift+Z)` : "";
  byId("names").replaceChildren(...classes().map(entry => new Option(entry.name)));
});

watch(["job"], () => {
  const { running = false, step = "", done = 0, total = 1 } = state.job ?? {};
  byId("job").hidden = !running;
  byId("step").textContent = step;
  Object.assign(byId("progress"), { max: total || 1, value: done });
});

watch(["message", "outage"], () => {
  const { lines, isError } = state.outage ? { lines: [state.outage], isError: true } : state.message;
  Object.assign(byId("message"), { textContent: lines.join("\n"), className: isError ? "lines error" : "lines" });
});

watch(["playing", "masks", "range"], () => {
  byId("play").textContent = state.playing ? "Pause" : "Play";
  byId("masks").ariaPressed = String(state.masks);
  byId("range").textContent = state.range ? `Delete ${state.range.number} to here` : "Delete frames";
});

for (const tab of TABS) {
  byId(`show-${tab}`).onclick = () => {
    for (const each of TABS) {
      byId(each).hidden = each !== tab;
      byId(`show-${each}`).ariaPressed = String(each === tab);
    }
    update({ tab });
  };
}

addEventListener("unhandledrejection", event => {
  event.preventDefault();
  tell([wordsOf(event.reason)], true);
});
follow();
