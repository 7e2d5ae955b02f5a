// Everything that a button or a key does. A command's name is its button's id.

import { byId, field } from "../../report/web/dom.js";
import { stepTrack, thenGoOn } from "./choosing.js";
import { ask, dialog } from "./dialogs.js";
import { openExport } from "./exporting.js";
import { step, wantedFrame } from "./frames.js";
import { clearFrame, preview, settleDraft, startDrawing } from "./prompts.js";
import { answer, canAnswer, stepDoubt } from "./queue.js";
import { chosenTracks, currentVideo, state, update, watch } from "./store.js";
import { act, edit } from "./sync.js";
import { zoomBy } from "./viewport.js";

/**
 * @typedef {object} Command
 * @property {string} [key] as `keyOf` in keys.js gives it
 * @property {string} help
 * @property {() => unknown} run
 * @property {() => unknown} [when]
 * @property {boolean} [repeats] while its key is held; no edit does
 */

const isWorking = () => Boolean(state.job?.running) && state.job?.kind !== "export";
const isFree = () => !state.drawing && !state.draft && !isWorking();
const some = () => isFree() && state.chosen.length > 0;
const here = (/** @type {number} */ count) =>
  isFree() && state.chosen.length === count && chosenTracks().every(track => track.video === state.at.video);
const isDrawing = () => Boolean(state.drawing) && !state.draft && !isWorking();
const ahead = (/** @type {number} */ by) => (state.tab === "queue" ? stepDoubt(by) : stepTrack(by));

/** An edit at the frame that the user has asked for, even while it loads. @param {string} name */
async function editHere(name) {
  const { chosen, revision } = state;
  return edit(name, [...chosen, (await wantedFrame()).number], {}, revision);
}

async function deleteFrames() {
  const { chosen: [track], revision } = state;
  const { number, index } = await wantedFrame();
  const { range } = state;
  if (state.chosen[0] !== track) return;
  update({ range: range ? null : { track, number, index } });
  if (range) await edit("delete_frames", [track, Math.min(range.number, number), Math.max(range.number, number)], {}, revision);
}

function move() {
  const { chosen } = state;
  ask("To class (a new name makes one)", {}, (name, seen) => thenGoOn(() => edit("move", [chosen, name], {}, seen)));
}

const nameClasses = () =>
  ask("Your own names, with commas between them (optional)", { required: false }, (names, seen) => act("name", {}, { names }, seen));

function escape() {
  if (state.draft) return settleDraft(false);
  if (state.job?.running) return act("cancel");
  update(state.drawing ? { drawing: null } : state.range ? { range: null } : { chosen: [] });
}

/** @type {Record<string, Command>} */
export const commands = {
  yes: { key: "Y", help: "Answer yes, and open the next doubt", when: () => isFree() && canAnswer(), run: () => answer(true) },
  no: { key: "N", help: "Answer no, and open the next doubt", when: () => isFree() && canAnswer(), run: () => answer(false) },
  next: { key: "↓", help: "The next doubt or track", when: isFree, repeats: true, run: () => ahead(1) },
  previous: { key: "↑", help: "The one before", when: isFree, repeats: true, run: () => ahead(-1) },
  play: { key: "Space", help: "Play or pause", run: () => update({ playing: !state.playing }) },
  back: { key: "←", help: "One frame back", repeats: true, run: () => step(-1) },
  forth: { key: "→", help: "One frame on", repeats: true, run: () => step(1) },
  "far-back": { key: "Shift+←", help: "Ten frames back", repeats: true, run: () => step(-10) },
  "far-forth": { key: "Shift+→", help: "Ten frames on", repeats: true, run: () => step(10) },
  masks: { key: "O", help: "Show or hide the masks", run: () => update({ masks: !state.masks }) },
  "zoom-in": { key: "+", help: "Zoom in, as the wheel does; drag to pan", repeats: true, run: () => zoomBy(1.5) },
  "zoom-out": { key: "-", help: "Zoom out", repeats: true, run: () => zoomBy(1 / 1.5) },
  fit: { key: "0", help: "Show the whole frame", run: () => zoomBy(0) },
  mend: { key: "E", help: "Mend the chosen track", when: () => some() && state.chosen.length === 1, run: () => startDrawing(state.chosen[0]) },
  add: { key: "A", help: "Add an object", when: isFree, run: () => startDrawing(0) },
  brush: { key: "B", help: "Brush, or clicks and boxes", when: isDrawing, run: () => update({ tool: state.tool === "brush" ? "click" : "brush" }) },
  clear: { key: "Backspace", help: "Clear what is drawn in this frame", when: isDrawing, run: clearFrame },
  preview: { key: "Enter", help: "Preview the drawing", when: () => isDrawing() && state.drawing?.frames.size, run: preview },
  keep: { key: "Enter", help: "Keep the preview", when: () => state.draft, run: () => settleDraft(true) },
  discard: { help: "Discard the preview", run: () => settleDraft(false) },
  "stop-drawing": { help: "Stop drawing", when: isDrawing, run: () => update({ drawing: null }) },
  mark: {
    key: "R", help: "Mark the chosen tracks as reviewed, or not", when: some,
    run: () => edit("mark_reviewed", state.chosen, { reviewed: !chosenTracks().every(track => track.reviewed) }),
  },
  "mark-video": {
    key: "V", help: "Mark this video as reviewed, or not", when: isFree,
    run: () => edit("mark_video_reviewed", [state.at.video], { reviewed: !currentVideo()?.reviewed }),
  },
  move: { key: "M", help: "Move them to a class", when: some, run: move },
  drop: { key: "Delete", help: "Drop them", when: some, run: () => thenGoOn(() => edit("drop_tracks", state.chosen)) },
  join: { key: "J", help: "Join them (Ctrl-click chooses several)", when: () => some() && state.chosen.length > 1, run: () => edit("join", state.chosen) },
  swap: { key: "S", help: "Swap two tracks from this frame on", when: () => here(2), run: () => editHere("swap") },
  cut: { key: "C", help: "Cut a track at this frame", when: () => here(1), run: () => editHere("cut") },
  range: { key: "X", help: "Begin, then end, the frames to delete", when: () => here(1), run: deleteFrames },
  "split-by": { help: "Split their class around them", when: some, run: () => edit("split", [chosenTracks()[0].class_id], { examples: state.chosen }) },
  name: { help: "Let a model name the classes that have no name", when: isFree, run: nameClasses },
  undo: { key: "Z", help: "Undo", when: () => isFree() && state.undo, run: () => edit("undo", []) },
  redo: { key: "Shift+Z", help: "Redo", when: () => isFree() && state.redo, run: () => edit("redo", []) },
  escape: { key: "Escape", help: "Discard, cancel, or choose nothing", run: escape },
  cancel: { help: "Cancel the job", run: () => act("cancel") },
  "show-keys": { key: "?", help: "These keys", run: () => dialog("keys").showModal() },
  "show-export": { help: "Write a data set or a table", when: isFree, run: openExport },
};

/** @param {Command} command */
export const isPossible = command => !command.when || Boolean(command.when());

const buttons = Object.entries(commands).filter(([id]) => byId(id));
for (const [id, { run, key, help }] of buttons) Object.assign(byId(id), { onclick: run, title: key ? `${help} (${key})` : help });

watch(["result", "chosen", "at", "job", "drawing", "queue", "doubt", "tab"], () => {
  for (const [id, command] of buttons) field(id).disabled = !isPossible(command);
});
