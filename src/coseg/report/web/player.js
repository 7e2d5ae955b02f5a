// Plays a video's excerpts with their overlays, on the time axis of the whole video.

/** @import { Catalogue } from "./catalogue.js" */
/** @import { Excerpt, Outlines, ReportVideo, Span } from "./types.js" */
import { clamp, make } from "./dom.js";
import { CROWD, drawShape, penOf } from "./drawing.js";
import { axis, clockText, lane, markTime, seekable, timeAt } from "./timeline.js";

/** @typedef {{width: number, height: number, step: number, frames: number[], shapes: Record<string, Outlines>[]}} Preview */

/**
 * A page that is opened from disk may load scripts and media, but may not fetch: outlines come as scripts.
 * @param {string} src @returns {Promise<Preview | null>}
 */
const loadPreview = src =>
  new Promise(resolve => {
    const script = make("script", { src, onload: () => resolve(Reflect.get(script, "preview")), onerror: () => resolve(null) });
    document.head.append(script);
  });

export class Player {
  /** @type {[firstPiece: number, preview: Preview | null][]} */
  previews = [];
  /** @type {Excerpt | null} */
  excerpt = null;
  screen = make("video", { muted: true, playsInline: true, preload: "auto" });
  canvas = make("canvas");
  time = make("span", { className: "dim grow" });

  /** @param {Catalogue} catalogue @param {ReportVideo} video */
  constructor(catalogue, video) {
    this.catalogue = catalogue;
    this.video = video;
    const { screen } = this;
    const toggle = () => (screen.paused ? screen.play() : screen.pause());
    const play = make("button", { onclick: toggle }, "Play");
    const enlarge = () => (document.fullscreenElement ? document.exitFullscreen() : this.element.requestFullscreen());
    this.timeline = make("div", { className: "timeline" }, axis(video, 6), this.lanes());
    this.element = make("div", { className: "player" },
      make("div", { className: "screen", style: `aspect-ratio:${video.width}/${video.height}`, onclick: toggle }, screen, this.canvas),
      make("div", { className: "row" }, play, this.time, make("button", { onclick: enlarge }, "Full screen")),
      this.timeline);
    screen.onplay = screen.onpause = () => (play.textContent = screen.paused ? "Play" : "Pause");
    for (const event of ["loadeddata", "seeked", "pause"]) screen.addEventListener(event, () => this.draw(screen.currentTime));
    screen.onended = () => this.seek(video.excerpts.find(each => each.start > (this.excerpt?.start ?? 0))?.start ?? 0, true);
    /** @type {VideoFrameRequestCallback} */
    const follow = (_, frame) => {
      this.draw(frame.mediaTime);
      screen.requestVideoFrameCallback(follow);
    };
    screen.requestVideoFrameCallback(follow);
    seekable(this.timeline, share => this.seek(Math.floor(share * video.length)));
  }

  lanes() {
    const { video } = this;
    const lanes = this.catalogue.classesIn(video).map(([entry, tracks]) => lane(video, entry.name, entry.colour, tracks));
    const spans = video.excerpts.map(({ start, stop }) => /** @type {Span} */ ([0, start, stop]));
    const isWhole = spans.reduce((sum, [, start, stop]) => sum + stop - start, 0) === video.length;
    return isWhole ? lanes : [lane(video, "Excerpts", [154, 162, 177], [{ spans }]), ...lanes];
  }

  /** Goes to a frame, or to the nearest that an excerpt has. @param {number} index */
  async seek(index, plays = !this.screen.paused) {
    /** @param {Excerpt} each */
    const distance = each => Math.abs(index - clamp(index, each.start, each.stop - 1));
    const [excerpt] = this.video.excerpts.toSorted((a, b) => distance(a) - distance(b));
    if (!excerpt) return;
    if (excerpt !== this.excerpt) {
      [this.excerpt, this.previews] = [excerpt, []];
      const loaded = await Promise.all(excerpt.layers.map(([, script]) => loadPreview(script)));
      if (excerpt !== this.excerpt) return;
      this.previews = loaded.map((preview, place) => [excerpt.layers[place][0], preview]);
      this.screen.src = excerpt.path;
    }
    const base = this.previews[0]?.[1];
    if (base) this.screen.currentTime = (Math.max(0, base.frames.findLastIndex(each => each <= index)) + 0.3) * base.step;
    if (plays) await this.screen.play().catch(() => {}); // a later seek interrupts it
  }

  /** @param {number} seconds into the excerpt */
  draw(seconds) {
    const { canvas, catalogue, video } = this;
    const base = this.previews[0]?.[1];
    if (!base) return;
    const place = Math.min(Math.floor(seconds / base.step + 0.01), base.frames.length - 1);
    const index = base.frames[place];
    const owners = new Map();
    for (const track of catalogue.byVideo.get(video.name) ?? []) {
      for (const [piece, start, stop] of track.spans) if (start <= index && index < stop) owners.set(piece, track);
    }
    canvas.width = Math.max(960, canvas.clientWidth);
    canvas.height = (canvas.width * base.height) / base.width;
    const pen = penOf(canvas);
    for (const [firstPiece, preview] of this.previews) {
      if (!preview) continue;
      pen.setTransform(canvas.width / preview.width, 0, 0, canvas.height / preview.height, 0, 0);
      for (const [piece, outlines] of Object.entries(preview.shapes[place])) {
        const track = owners.get(firstPiece + Number(piece));
        const entry = track && catalogue.classOf(track);
        if (entry) drawShape(pen, outlines, entry.colour, owners.size < CROWD ? entry.name : "");
      }
    }
    this.time.textContent = `${clockText(timeAt(video, index), 1)} of ${clockText(timeAt(video, video.length - 1), 1)}`;
    markTime(this.timeline, video, index);
  }
}
