// The list of videos, and the timeline of the one that is shown.

/** @import { Span, Video } from "../../report/web/types.js" */
import { byId, field, make, paged, soon } from "../../report/web/dom.js";
import { swatch } from "../../report/web/drawing.js";
import { axis, clockText, lane, markTime, seekable } from "../../report/web/timeline.js";
import { goTo } from "./frames.js";
import { chosenTracks, colourOf, currentVideo, state, watch } from "./store.js";

const MOST_TRACKS = 3;
const MARK = [255, 230, 60];

/** @param {Video} video */
const row = video =>
  make("button", { className: video.name === state.at.video ? "entry current" : "entry", title: video.name, onclick: () => goTo(video.name, 0) },
    make("span", { className: "grow clipped" }, video.name, video.reviewed && " ✓"),
    state.result.classesIn(video).slice(0, 4).map(([entry]) => swatch(entry)));

function listVideos() {
  if (state.tab !== "videos") return;
  const { videos, byVideo } = state.result;
  paged(byId("video-list"), [...videos.values()].filter(video => byVideo.has(video.name) || !field("hide-empty").checked), 200, row);
}

/** The frames that a doubt is about, or that the user has drawn on. @param {Video} video */
function marks(video) {
  const { drawing, doubt, range, tab } = state;
  /** @param {string} label @param {number[][]} stretches */
  const marked = (label, stretches) => [lane(video, label, MARK, [{ spans: stretches.map(([a, b]) => /** @type {Span} */ ([0, a, b])) }])];
  if (drawing?.video === video.name) return marked("Drawn", [...drawing.frames.keys()].map(index => [index, index + 1]));
  if (range) return marked("Delete from", [[range.index, range.index + 1]]);
  return tab === "queue" && doubt?.video === video.name ? marked("In doubt", [[doubt.start, doubt.stop]]) : [];
}

let shown = "";

function drawTimeline() {
  const [video, { result }] = [currentVideo(), state];
  if (!video) return;
  shown = video.name;
  const tracks = chosenTracks().filter(track => track.video === video.name).slice(-MOST_TRACKS);
  byId("timeline").replaceChildren(
    axis(video, 10),
    ...marks(video),
    ...tracks.map(track => lane(video, result.labelOf(track), colourOf(track), [track])),
    ...result.classesIn(video).map(([entry, members]) => lane(video, entry.name, entry.colour, members)),
  );
}

const drawSoon = soon(drawTimeline);
watch(["result", "tab"], listVideos);
watch(["result", "chosen", "doubt", "drawing", "range", "tab"], drawSoon);
watch(["at"], () => {
  const video = currentVideo();
  if (!video) return;
  if (shown !== video.name) drawSoon();
  if (byId("video-name").textContent !== video.name) listVideos();
  byId("video-name").textContent = video.name;
  markTime(byId("timeline"), video, state.at.index);
});
watch(["frame"], () => {
  byId("position").textContent = state.frame ? `frame ${state.frame.number} · ${clockText(state.frame.time, 2)}` : "";
});
byId("hide-empty").onchange = listVideos;
seekable(byId("timeline"), share => goTo(state.at.video, Math.floor(share * (currentVideo()?.length ?? 0))));
