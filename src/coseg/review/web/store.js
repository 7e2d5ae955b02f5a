// All state of the page. Modules change it through `update`, and draw what they `watch`.

/** @import { ObjectClass, Outlines, Track, Video } from "../../report/web/types.js" */
import { Catalogue } from "../../report/web/catalogue.js";

/** @typedef {[x: number, y: number]} Point */
/** @typedef {{points: Point[], radius: number, erases: boolean}} Stroke */
/** @typedef {{frame: number, points: Point[], without: Point[], box: number[] | null, strokes: Stroke[]}} Prompt */
/** @typedef {{id: number, kind: string, running: boolean, step: string, done: number, total: number, error: string, told: string[]}} Job */

/**
 * @typedef {object} Frame
 * @property {string} video
 * @property {number} index
 * @property {number} number in the source
 * @property {number} time
 * @property {Point} size
 * @property {Record<string, Outlines>} tracks
 * @property {Record<string, Outlines>} suggestions
 * @property {ImageBitmap | null} picture
 */

/**
 * @typedef {object} Doubt
 * @property {string} key
 * @property {string} kind
 * @property {string} video
 * @property {number[]} tracks
 * @property {number} index
 * @property {number} start
 * @property {number} stop
 * @property {number[]} box
 * @property {string} title
 * @property {string} question
 * @property {string} yes
 * @property {string} no
 */

/** @typedef {{revision: number, left: number, settled: number, doubts: Doubt[]}} Queue the first of those that are left */

/**
 * @typedef {object} Drawing
 * @property {string} video
 * @property {number} track the one to mend, or 0 for a new object
 * @property {Map<number, {prompt: Prompt, outlines: Outlines | null}>} frames by index
 */

/**
 * @typedef {object} State
 * @property {number} revision of the stored result that the page shows
 * @property {Catalogue} result
 * @property {string | null} undo
 * @property {string | null} redo
 * @property {string[] | null} draft what is shown but not yet kept
 * @property {Job | null} job
 * @property {{lines: string[], isError: boolean}} message
 * @property {string} outage why the result cannot be read
 * @property {string} tab
 * @property {Queue | null} queue
 * @property {Doubt | null} doubt
 * @property {number[]} chosen tracks, the current one last
 * @property {Record<string, number> | null} likeness
 * @property {string} order
 * @property {{video: string, index: number}} at the frame that is wanted
 * @property {Frame | null} frame the one that has loaded
 * @property {boolean} playing
 * @property {boolean} masks
 * @property {{zoom: number, x: number, y: number}} viewport its centre, in shares of the frame
 * @property {{track: number, number: number, index: number} | null} range the start of the frames to delete
 * @property {Drawing | null} drawing
 * @property {string} tool
 * @property {{box?: number[], stroke?: Stroke} | null} gesture under way
 */

/** @type {Readonly<State>} */
export const state = {
  revision: 0, result: new Catalogue([], [], new Map()), undo: null, redo: null, draft: null, job: null,
  message: { lines: [], isError: false }, outage: "",
  tab: "queue", queue: null, doubt: null, chosen: [], likeness: null, order: "class",
  at: { video: "", index: 0 }, frame: null, playing: false, masks: true, viewport: { zoom: 1, x: 0.5, y: 0.5 },
  range: null, drawing: null, tool: "click", gesture: null,
};

/** @type {[(keyof State)[], () => unknown][]} */
const watchers = [];

/** @param {(keyof State)[]} keys @param {() => unknown} react */
export const watch = (keys, react) => watchers.push([keys, react]);

/** @param {Partial<State>} values */
export function update(values) {
  const changed = /** @type {(keyof State)[]} */ (Object.keys(values)).filter(key => values[key] !== state[key]);
  Object.assign(state, values);
  for (const [keys, react] of watchers) if (keys.some(key => changed.includes(key))) react();
}

/** @returns {Track[]} */
export const chosenTracks = () => state.chosen.flatMap(id => state.result.tracks.get(id) ?? []);

const TELLING_APART = [[255, 150, 30], [170, 255, 80], [200, 130, 255]];

/** Several chosen tracks each have a colour of their own, so that a swap can be seen. @param {Track} track */
export function colourOf(track) {
  const place = state.chosen.length > 1 ? state.chosen.indexOf(track.id) : -1;
  return place < 0 ? state.result.classOf(track).colour : TELLING_APART[place % TELLING_APART.length];
}

/** @returns {Video | undefined} */
export const currentVideo = () => state.result.videos.get(state.at.video);

/** @returns {ObjectClass[]} */
export const classes = () => [...state.result.classes.values()];

/** @param {string[]} lines */
export const tell = (lines, isError = false) => update({ message: { lines, isError } });
