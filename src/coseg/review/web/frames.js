// Going to a frame, loading it and those near it, and playing.

/** @import { Track, Video } from "../../report/web/types.js" */
/** @import { Frame } from "./store.js" */
import { clamp } from "../../report/web/dom.js";
import { secondsOf } from "../../report/web/timeline.js";
import { request, wordsOf } from "./request.js";
import { currentVideo, state, tell, update, watch } from "./store.js";

const KEPT = 48;
const AHEAD = [1, -1, 2, 12, -12]; // the far ones make the server decode the next batch in time
const REST = 120; // milliseconds
const SLOWEST = 500; // milliseconds for which playing holds a frame

/** @template T @param {(video: Video, index: number) => Promise<T>} load @param {(video: Video) => unknown} version */
function remembering(load, version) {
  /** @type {Map<string, Promise<T>>} */
  const kept = new Map();
  return (/** @type {Video} */ video, /** @type {number} */ index) => {
    const key = JSON.stringify([video.name, version(video), index]);
    const answer = kept.get(key) ?? load(video, index);
    kept.delete(key);
    kept.set(key, answer);
    answer.catch(() => kept.delete(key));
    if (kept.size > KEPT) kept.delete([...kept.keys()][0]);
    return answer;
  };
}

const pictureOf = remembering(
  async (video, index) => createImageBitmap(await request("picture", { video: video.name, index })),
  video => video.key,
);
const shapesOf = remembering((video, index) => request("shapes", { video: video.name, index }), () => state.revision);

/** @param {Video} video @param {number} index */
const preload = (video, index) => index >= 0 && index < video.length && pictureOf(video, index);

/** Once the frame that is wanted now has been shown. @param {Video} video @param {number} index */
export const preloadLater = (video, index) => setTimeout(() => preload(video, index) && shapesOf(video, index), REST);

/** @type {Promise<void> | null} */
let loading = null;

/** Loads one frame at a time, so that a held key or a drag piles up no requests. */
async function load() {
  await null; // one answer of the server may change the result and then the frame
  for (let video = currentVideo(); video; video = currentVideo()) {
    const { at, revision } = state;
    const failed = (/** @type {unknown} */ error) => (tell([wordsOf(error)], true), null);
    const [picture, shapes] = await Promise.all([pictureOf(video, at.index).catch(failed), shapesOf(video, at.index).catch(failed)]);
    update({ frame: shapes && { ...shapes, picture } });
    if (at !== state.at || revision !== state.revision) continue;
    if (picture) for (const step of AHEAD) (state.playing ? preload : preloadLater)(video, at.index + step);
    if (shapes && state.playing && at.index + 1 < video.length) shapesOf(video, at.index + 1);
    return;
  }
}
watch(["at", "revision"], () => (loading ??= load().finally(() => (loading = null))));

/** The frame that the user has asked for, which may not have loaded yet. @returns {Promise<Frame>} */
export async function wantedFrame() {
  const video = currentVideo();
  if (!video) throw new Error("There is no video.");
  return shapesOf(video, state.at.index);
}

/** @param {string} name @param {number} index */
export function goTo(name, index) {
  const video = state.result.videos.get(name);
  if (!video) return;
  const viewport = name === state.at.video ? state.viewport : { zoom: 1, x: 0.5, y: 0.5 };
  update({ at: { video: name, index: clamp(index, 0, video.length - 1) }, viewport });
}

/** @param {number} frames */
export const step = frames => goTo(state.at.video, state.at.index + frames);

/** @param {Track} track */
function middleOf(track) {
  const [, start, stop] = track.spans.reduce((a, b) => (b[2] - b[1] > a[2] - a[1] ? b : a));
  return (start + stop) >> 1;
}

/** @param {Track} track */
export function preloadTrack(track) {
  const video = state.result.videos.get(track.video);
  if (video) preloadLater(video, middleOf(track));
}

/** Goes to the middle of a track, unless it is in view. @param {Track} track */
export function goToTrack(track) {
  const { video, index } = state.at;
  if (track.video === video && track.spans.some(([, start, stop]) => start <= index && index < stop)) return;
  update({ viewport: { zoom: 1, x: 0.5, y: 0.5 } });
  goTo(track.video, middleOf(track));
}

/** In the queue, playing goes round the doubt's frames and a second on either side. @param {Video} video */
function nextIndex(video) {
  const doubt = state.tab === "queue" && state.doubt?.video === video.name ? state.doubt : null;
  const margin = Math.ceil(video.length / (secondsOf(video) || video.length));
  const [start, stop] = doubt ? [doubt.start - margin, doubt.stop + margin] : [0, video.length];
  return state.at.index + 1 === Math.min(stop, video.length) ? start : state.at.index + 1;
}

let turn = 0;
watch(["playing"], async () => {
  const own = ++turn;
  for (let video = currentVideo(); video && state.playing && own === turn; video = currentVideo()) {
    const wait = Math.min(SLOWEST, (1000 * secondsOf(video)) / (video.length - 1) || SLOWEST);
    goTo(video.name, nextIndex(video));
    await Promise.all([loading, new Promise(resolve => setTimeout(resolve, wait))]);
  }
});
