// The tracks as cards: by class, or in one list over all classes.

/** @import { ObjectClass, Track } from "../../report/web/types.js" */
import { arrange, byId, field, make, once, paged } from "../../report/web/dom.js";
import { card, swatch } from "../../report/web/drawing.js";
import { choose, orderedTracks } from "./choosing.js";
import { ask } from "./dialogs.js";
import { goToTrack } from "./frames.js";
import { request } from "./request.js";
import { classes, state, tell, update, watch } from "./store.js";
import { edit } from "./sync.js";

const trackCard = once((/** @type {Track} */ track) => {
  const element = card(track);
  element.dataset.track = String(track.id);
  element.onclick = event => (choose(track.id, event), goToTrack(track));
  return element;
});

/** @param {string} label @param {() => unknown} onclick */
const button = (label, onclick, disabled = false) => make("button", { onclick, disabled }, label);

/** @param {ObjectClass} entry */
function heading(entry) {
  const { id, name } = entry;
  const [choices, count] = [classes().filter(other => other !== entry), state.result.members(entry).length];
  const rename = () => ask("Name", { value: name }, (text, seen) => edit("rename", [id, text], {}, seen));
  const merge = () => ask(`Merge ${name} into`, { choices }, (other, seen) => edit("merge", [Number(other), id], {}, seen));
  const split = () => ask("Into how many?", { type: "number", value: "2", min: 2, max: count },
    (parts, seen) => edit("split", [id, Number(parts)], {}, seen));
  const offers = entry.offers.filter(offer => !classes().some(other => other.name === offer));
  return [
    make("div", { className: "row" }, swatch(entry), make("h3", {}, name), make("span", { className: "dim" }, state.result.spreadOf(entry))),
    make("div", { className: "row small" },
      button("Rename", rename), button("Merge", merge, !choices.length), button("Split", split, count < 2),
      button("Drop", () => edit("drop", [id]))),
    make("div", { className: "row small offers", hidden: !offers.length },
      make("span", { className: "dim" }, "Call it"), offers.map(offer => button(offer, () => edit("rename", [id, offer])))),
  ];
}

/** @type {Map<number, {section: HTMLElement, top: HTMLElement, sheet: HTMLElement, drawn: object | null}>} */
const panels = new Map();
const list = make("div", { className: "sheet" });
const sections = make("div");

/** @param {HTMLElement} sheet @param {Track[]} tracks @param {number} size */
const fill = (sheet, tracks, size) => paged(sheet, tracks, size, trackCard, tracks.findIndex(track => track.id === state.chosen.at(-1)) + 1);

/** @param {ObjectClass} entry @param {Track[]} tracks */
function panel(entry, tracks) {
  const [top, sheet] = [make("div"), make("div", { className: "sheet" })];
  const own = panels.get(entry.id) ?? { section: make("section", {}, top, sheet), top, sheet, drawn: null };
  panels.set(entry.id, own);
  if (own.drawn !== entry) own.top.replaceChildren(...heading(entry));
  own.drawn = entry;
  fill(own.sheet, tracks, 14);
  return own.section;
}

watch(["result", "order", "likeness", "chosen", "tab"], () => {
  if (state.tab !== "classes") return;
  const tracks = orderedTracks();
  if (state.order === "class") {
    const members = Map.groupBy(tracks, track => track.class_id);
    const current = state.result.tracks.get(state.chosen.at(-1) ?? 0)?.class_id;
    paged(sections, classes(), 30, entry => panel(entry, members.get(entry.id) ?? []), classes().findIndex(entry => entry.id === current) + 1);
  } else {
    fill(list, tracks, 59);
  }
  arrange(byId("gallery"), [state.order === "class" ? sections : list]);
  const chosen = new Set(state.chosen.map(String));
  for (const element of byId("gallery").querySelectorAll("figure")) element.classList.toggle("chosen", chosen.has(element.dataset.track ?? ""));
});

watch(["chosen"], () => {
  if (state.tab === "classes") byId("gallery").querySelector(`[data-track="${state.chosen.at(-1)}"]`)?.scrollIntoView({ block: "nearest" });
});

byId("order").onchange = async () => {
  const [select, track] = [field("order"), state.chosen.at(-1)];
  select.blur();
  if (select.value === "like" && !track) {
    select.value = state.order;
    return tell(["Choose a track first."], true);
  }
  const likeness = select.value === "like" && track ? { ...(await request("likeness", { track })), [track]: Infinity } : null;
  update({ order: select.value, likeness });
};
