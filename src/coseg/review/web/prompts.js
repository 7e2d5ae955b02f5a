// Mending a track or adding an object: prompts on one or more frames, a preview, and then keep or discard.

/** @import { Frame, Prompt } from "./store.js" */
import { byId, counted, field } from "../../report/web/dom.js";
import { goTo } from "./frames.js";
import { request } from "./request.js";
import { state, tell, update, watch } from "./store.js";
import { act } from "./sync.js";

const REST = 150; // milliseconds on a frame after which a click there is expected
const form = /** @type {HTMLFormElement} */ (byId("drawing"));

/** @param {number} track to mend, or 0 */
export function startDrawing(track) {
  const video = state.result.tracks.get(track)?.video ?? state.at.video;
  form.reset();
  tell([]);
  if (video !== state.at.video) goTo(video, state.result.tracks.get(track)?.spans[0][1] ?? 0);
  update({ drawing: { video, track, frames: new Map() }, tool: "click", playing: false, masks: true });
}

/** @param {number} index @param {{prompt: Prompt, outlines: number[][] | null} | undefined} drawn */
function setFrame(index, drawn) {
  if (!state.drawing) return;
  const frames = new Map(state.drawing.frames);
  if (drawn) frames.set(index, drawn);
  else frames.delete(index);
  update({ drawing: { ...state.drawing, frames } });
}

/** @param {Frame} frame @param {(prompt: Prompt) => Partial<Prompt>} more */
export async function addToPrompt({ index, number }, more) {
  if (state.draft) await settleDraft(false);
  if (!state.drawing) return;
  const { video, track, frames } = state.drawing;
  const before = frames.get(index);
  const known = before?.prompt ?? { frame: number, points: [], without: [], box: null, strokes: [] };
  const prompt = { ...known, ...more(known) };
  const isLatest = () => state.drawing?.frames.get(index)?.prompt === prompt;
  setFrame(index, { prompt, outlines: before?.outlines ?? null });
  try {
    const outlines = await request("outline", {}, { video, track, prompts: [prompt] });
    if (isLatest()) setFrame(index, { prompt, outlines });
  } catch (error) {
    if (isLatest()) setFrame(index, before);
    throw error;
  }
}

export const clearFrame = () => setFrame(state.at.index, undefined);

export function preview() {
  if (!state.drawing || !form.reportValidity()) return;
  const { video, track, frames } = state.drawing;
  const [first, last] = ["first", "last"].map(id => (field(id).value ? field(id).valueAsNumber : null));
  const prompts = [...frames.values()].map(each => each.prompt);
  const name = field("new-name").value.trim() || null;
  return act("draw", {}, { video, track, prompts, first, last, name, everywhere: field("everywhere").checked });
}

/** A draft that is discarded leaves the prompts, so that more can be added. @param {boolean} keep */
export async function settleDraft(keep) {
  if ((await act("draft", { keep })) && keep) update({ drawing: null });
}

watch(["drawing", "draft", "tool"], () => {
  const { drawing, draft } = state;
  form.hidden = !drawing || Boolean(draft);
  byId("draft").hidden = !draft;
  byId("tools").hidden = Boolean(drawing || draft);
  byId("draft-text").textContent = draft?.join("\n") || "Nothing would change.";
  byId("screen").classList.toggle("drawing", Boolean(drawing));
  if (draft && form.contains(document.activeElement)) /** @type {HTMLElement} */ (document.activeElement).blur();
  if (!drawing) return;
  form.dataset.mode = drawing.track ? "mend" : "add";
  byId("drawing-title").textContent = drawing.track ? `Mend track ${drawing.track}` : "Add an object";
  const outlined = [...drawing.frames.values()].filter(each => each.outlines).length;
  byId("drawn").textContent = outlined ? `${counted(outlined, "frame")} drawn` : "";
  byId("brush").ariaPressed = String(state.tool === "brush");
  byId("radius").hidden = state.tool !== "brush";
  byId("hint").textContent = state.tool === "brush"
    ? "Paint what belongs to it; with Shift, erase."
    : "Click the object or drag a box around it. Shift-click what is not part of it.";
});

let timer = 0;
watch(["drawing", "frame"], () => {
  const { drawing, frame } = state;
  clearTimeout(timer);
  if (!drawing || !frame || drawing.frames.has(frame.index) || state.draft) return;
  timer = setTimeout(() => request("look", { video: frame.video, frame: frame.number }, {}), REST);
});

byId("drawing").onsubmit = event => event.preventDefault();
