// The doubts, worst first. Settling one opens the next.

/** @import { Doubt, Queue } from "./store.js" */
import { byId, clamp, make, paged } from "../../report/web/dom.js";
import { clockText, timeAt } from "../../report/web/timeline.js";
import { goTo, preloadLater } from "./frames.js";
import { request } from "./request.js";
import { state, update, watch } from "./store.js";
import { act } from "./sync.js";
import { focusOn } from "./viewport.js";

const doubts = () => state.queue?.doubts ?? [];
const placeOf = (/** @type {Doubt | null} */ doubt) => doubts().findIndex(each => each.key === doubt?.key);

/** @param {Doubt | undefined | null} doubt */
function open(doubt) {
  const video = doubt && state.result.videos.get(doubt.video);
  if (!doubt || !video) return update({ doubt: null });
  update({ doubt, chosen: doubt.kind === "suggestion" ? [] : doubt.tracks, playing: false });
  goTo(video.name, doubt.index);
  focusOn(doubt.box, [video.width, video.height]);
  const next = doubts()[placeOf(doubt) + 1];
  const ahead = next && state.result.videos.get(next.video);
  if (ahead) preloadLater(ahead, next.index);
}

/** @param {number} by */
export const stepDoubt = by => open(doubts()[clamp(placeOf(state.doubt) + by, 0, doubts().length - 1)]);

export const canAnswer = () => state.tab === "queue" && Boolean(state.doubt) && state.queue?.revision === state.revision;

/** @param {boolean} yes */
export const answer = yes => act("answer", { key: state.doubt?.key ?? "", yes });

let isFetching = false;

watch(["revision", "tab"], async () => {
  if (isFetching || state.draft) return;
  isFetching = true;
  try {
    await null; // an answer brings the queue with it
    while (state.tab === "queue" && (state.queue?.revision ?? 0) < state.revision) {
      const queue = await request("queue");
      if (queue.revision > (state.queue?.revision ?? 0)) update({ queue });
    }
  } finally {
    isFetching = false;
  }
});

/** @type {Queue | null} */
let previous = null;

// Stay on the doubt, or go to the one in its place, or back to the one whose answer was undone.
watch(["queue"], () => {
  const keys = previous?.doubts.map(each => each.key) ?? [];
  const undone = (state.queue?.settled ?? 0) < (previous?.settled ?? 0) && doubts().find(each => !keys.includes(each.key));
  const place = clamp(keys.indexOf(state.doubt?.key ?? ""), 0, doubts().length - 1);
  const next = undone || doubts()[placeOf(state.doubt)] || doubts()[place];
  previous = state.queue;
  if (state.tab === "queue" && !state.drawing && next?.key !== state.doubt?.key) open(next);
  else update({ doubt: next ?? null });
});
watch(["tab"], () => state.tab === "queue" && !state.drawing && open(state.doubt));

/** @param {Doubt} doubt */
function describe({ kind, tracks, video, index }) {
  const own = state.result.videos.get(video);
  const who = kind === "suggestion" ? "" : `${tracks.map(id => `#${id}`).join(", ")} · `;
  return `${who}${video}${own ? ` · ${clockText(timeAt(own, index), 1)}` : ""}`;
}

/** @param {Doubt} doubt */
const row = doubt =>
  make("button", { className: doubt.key === state.doubt?.key ? "entry current" : "entry", onclick: () => open(doubt) },
    make("span", {}, doubt.title), make("span", { className: "dim grow clipped" }, describe(doubt)));

watch(["queue", "doubt"], () => {
  const { queue, doubt } = state;
  if (!queue) return;
  byId("queue-count").textContent = queue.left ? `${queue.settled} settled · ${queue.left} to go` : "Nothing is left to settle.";
  Object.assign(byId("queue-progress"), { value: queue.left ? queue.settled : 1, max: queue.left ? queue.settled + queue.left : 1 });
  byId("question").hidden = !doubt;
  const texts = { "doubt-title": doubt && `${doubt.title} · ${describe(doubt)}`, "doubt-question": doubt?.question, "yes-text": doubt?.yes, "no-text": doubt?.no };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text ?? "";
  paged(byId("doubts"), queue.doubts, 25, row, placeOf(doubt) + 1);
  if (placeOf(doubt) > 0) byId("doubts").querySelector(".current")?.scrollIntoView({ block: "nearest" });
});
