/** @import { ObjectClass, ReportVideo, Track } from "./types.js" */
import { Catalogue } from "./catalogue.js";
import { byId, counted, field, make, once, paged } from "./dom.js";
import { card, swatch } from "./drawing.js";
import { Player } from "./player.js";
import { curve, pathPlot } from "./plots.js";
import { clockText, secondsOf } from "./timeline.js";

/** @type {{method: string, classes: ObjectClass[], videos: ReportVideo[], tracks: Track[], trace: Record<string, number[]>}} */
const content = JSON.parse(byId("content").textContent ?? "");
const catalogue = new Catalogue(content.classes, content.videos, new Map(content.tracks.map(track => [track.id, track])));
const playerOf = once((/** @type {ReportVideo} */ video) => new Player(catalogue, video));

const videoPanel = once((/** @type {ReportVideo} */ video) => {
  const player = playerOf(video);
  const load = (/** @type {IntersectionObserverEntry[]} */ [seen]) => seen.isIntersecting && !player.excerpt && player.seek(0);
  new IntersectionObserver(load, { rootMargin: "300px" }).observe(player.element);
  const length = `${counted(video.length, "frame")} · ${clockText(secondsOf(video), 1)}`;
  return make("div", { className: "panel" },
    make("h3", {}, video.name, " ", make("span", { className: "dim" }, length)),
    player.element,
    !catalogue.byVideo.has(video.name) && make("div", { className: "dim" }, "Nothing was found."),
    video.paths.length > 0 && pathPlot(video, player.screen));
});

function listVideos() {
  const fits = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(field("filter").value.toLowerCase());
  const videos = content.videos.filter(video => fits(video) || catalogue.classesIn(video).some(([entry]) => fits(entry)));
  paged(byId("videos"), videos, 24, videoPanel);
}

/** Plays an excerpt that shows a track, or else its class. @param {Track} track */
function watch(track) {
  const video = /** @type {ReportVideo} */ (catalogue.videos.get(track.video));
  const kin = catalogue.byVideo.get(video.name)?.filter(each => each.class_id === track.class_id) ?? [];
  const starts = [track, ...kin].flatMap(each => each.spans).flatMap(([, start, stop]) =>
    video.excerpts.filter(part => part.start < stop && start < part.stop).map(part => Math.max(start, part.start)));
  field("filter").value = video.name;
  listVideos();
  videoPanel(video).scrollIntoView();
  playerOf(video).seek(starts[0] ?? 0, true);
}

const trackCard = once((/** @type {Track} */ track) => Object.assign(card(track), { onclick: () => watch(track) }));

const classPanel = once((/** @type {ObjectClass} */ entry) =>
  make("div", { className: "panel" },
    make("div", { className: "row" }, swatch(entry), make("h3", {}, entry.name), make("span", { className: "dim" }, catalogue.spreadOf(entry))),
    paged(make("div", { className: "sheet" }), catalogue.members(entry).toSorted((a, b) => b.confidence - a.confidence), 11, trackCard)));

byId("totals").textContent = `${catalogue.totals()} · method ${content.method}`;
paged(byId("classes"), content.classes, 30, classPanel);
if (!content.tracks.length) byId("classes").replaceChildren("No object was found.");
byId("curves").append(...Object.entries(content.trace).map(curve));
byId("sampler").hidden = !byId("curves").children.length;
byId("filter").oninput = listVideos;
listVideos();
