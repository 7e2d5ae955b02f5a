// Keeps the page on the stored result, whoever changes it, and sends actions one at a time.

/** @import { ObjectClass, Track, Video } from "../../report/web/types.js" */
/** @import { Job, Queue } from "./store.js" */
import { Catalogue } from "../../report/web/catalogue.js";
import { request, wordsOf } from "./request.js";
import { state, tell, update } from "./store.js";

const POLL = 300; // milliseconds
const POLL_JOB = 80;

/**
 * @typedef {object} Change
 * @property {number} since the revision that it builds on, or 0 if it is the whole result
 * @property {ObjectClass[]} classes
 * @property {Video[] | null} videos
 * @property {number[]} removed
 * @property {Track[]} tracks
 * @property {string | null} undo
 * @property {string | null} redo
 * @property {string[] | null} draft
 */

/** @param {number} revision @param {Change} change */
function takeChange(revision, { since, classes, videos, removed, tracks, undo, redo, draft }) {
  const known = new Map(since ? state.result.tracks : []);
  for (const id of removed) known.delete(id);
  for (const track of tracks) known.set(track.id, track);
  const result = new Catalogue(classes, videos ?? [...state.result.videos.values()], known);
  const video = result.videos.get(state.at.video) ?? [...result.videos.values()][0];
  const at = video?.name === state.at.video && state.at.index < video.length ? state.at : { video: video?.name, index: 0 };
  const chosen = state.chosen.every(id => known.has(id)) ? state.chosen : state.chosen.filter(id => known.has(id));
  update({ revision, result, undo, redo, draft, at, chosen });
}

/** @param {Job} job */
function takeJob(job) {
  const known = state.job;
  const isPast = known && (job.id < known.id || (job.id === known.id && !known.running));
  if (isPast) return;
  update({ job });
  if (known && !job.running && (job.error || job.told.length)) tell(job.error ? [job.error] : job.told, Boolean(job.error));
}

/** Answers may overtake each other. @param {{revision: number, job: Job, change?: Change, queue?: Queue}} answer */
function take({ revision, job, change, queue }) {
  if (change && revision > state.revision && [0, state.revision].includes(change.since)) takeChange(revision, change);
  if (queue?.revision === state.revision) update({ queue });
  if (revision <= state.revision) takeJob(job);
}

let [isActing, wake] = [false, () => {}];

export async function follow() {
  for (;;) {
    try {
      if (!isActing) take(await request("state", { revision: state.revision }));
      update({ outage: "" });
    } catch (error) {
      update({ outage: wordsOf(error) });
    }
    await new Promise(resolve => setTimeout((wake = () => resolve(null)), state.job?.running ? POLL_JOB : POLL));
  }
}

/**
 * Does something to the result as it was shown at `revision`. Says whether it did: an action is ignored while
 * another is under way, since the user has not yet seen what that one leaves.
 * @param {string} path @param {Record<string, string | number | boolean>} query @param {object} body
 */
export async function act(path, query = {}, body = {}, revision = state.revision) {
  if (isActing) return false;
  isActing = true;
  try {
    const answer = await request(path, { ...query, revision }, body);
    take(answer);
    if (answer.told.length) tell(answer.told);
    return true;
  } finally {
    isActing = false;
    if (state.job?.running) wake();
  }
}

/** @param {string} name @param {unknown[]} values @param {object} keywords */
export const edit = (name, values, keywords = {}, revision = state.revision) =>
  act("edit", {}, { name, arguments: values, keywords }, revision);
