// Which tracks are chosen, and the order in which the keys go through them.

/** @import { Track } from "../../report/web/types.js" */
import { clamp } from "../../report/web/dom.js";
import { goToTrack, preloadTrack } from "./frames.js";
import { classes, state, update, watch } from "./store.js";

/** All tracks, shown or not, in the gallery's order. @returns {Track[]} */
export function orderedTracks() {
  const { result, order, likeness } = state;
  if (order === "class") return classes().flatMap(entry => result.members(entry).toSorted((a, b) => b.confidence - a.confidence));
  const rank = (/** @type {Track} */ track) => (order === "like" ? -(likeness?.[track.id] ?? -1) : track.confidence);
  return [...result.tracks.values()].sort((a, b) => rank(a) - rank(b) || a.id - b.id);
}

const orderedIds = () => orderedTracks().map(track => track.id);

/** @param {number | null} id @param {MouseEvent} [event] Ctrl adds or takes away; Shift takes all between */
export function choose(id, event) {
  const { chosen } = state;
  if (id === null) return update({ chosen: [] });
  let added = [id];
  if (event?.shiftKey && chosen.length) {
    const ids = orderedIds();
    const ends = [chosen[chosen.length - 1], id].map(each => ids.indexOf(each));
    added = ids.slice(Math.min(...ends), Math.max(...ends) + 1);
  } else if (!event?.ctrlKey && !event?.metaKey) {
    return update({ chosen: added });
  } else if (chosen.includes(id)) {
    return update({ chosen: chosen.filter(each => each !== id) });
  }
  update({ chosen: [...new Set([...chosen, ...added])] });
}

/** @param {number | undefined} id @param {number[]} ids in their order */
function visit(id, ids) {
  const track = state.result.tracks.get(id ?? 0);
  if (!track) return;
  choose(track.id);
  goToTrack(track);
  const next = state.result.tracks.get(ids[ids.indexOf(track.id) + 1]);
  if (next) preloadTrack(next);
}

/** @param {number} by */
export function stepTrack(by) {
  const ids = orderedIds();
  visit(ids[clamp(ids.indexOf(state.chosen.at(-1) ?? 0) + by, 0, ids.length - 1)], ids);
}

/** Makes an edit that takes the chosen tracks from their place, and goes on with the next. @param {() => Promise<boolean>} edit */
export async function thenGoOn(edit) {
  const ids = orderedIds();
  const place = ids.indexOf(state.chosen.at(-1) ?? 0);
  const next = [...ids.slice(place), ...ids.slice(0, place).reverse()].find(id => !state.chosen.includes(id));
  const done = await edit();
  if (done && state.tab !== "queue") visit(next, ids);
  return done;
}

watch(["chosen"], () => {
  if (state.range && (state.chosen.length !== 1 || state.chosen[0] !== state.range.track)) update({ range: null });
});
