/** @import { Span, Track, Video } from "./types.js" */
import { clamp, make } from "./dom.js";
import { penOf, rgba } from "./drawing.js";

const COLUMNS = 1000;
const HEIGHT = 32;
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

/** As 1:05, 1:01:05 or 0:02.5. @param {number} seconds */
export function clockText(seconds, decimals = 0) {
  const time = Number(seconds.toFixed(decimals));
  const rest = (time % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(time / 3600), Math.floor(time / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** Reads one column of a video's clock off the other. @param {Video} video @param {0 | 1} from @param {number} value */
function interpolate({ clock }, from, value) {
  const place = clock.findIndex(row => row[from] >= value);
  if (place <= 0) return clock[place ? clock.length - 1 : 0][1 - from];
  const [low, high] = [clock[place - 1], clock[place]];
  return low[1 - from] + ((high[1 - from] - low[1 - from]) * (value - low[from])) / (high[from] - low[from]);
}

/** @param {Video} video @param {number} index */
export const timeAt = (video, index) => interpolate(video, 0, index);

/** @param {Video} video */
export const secondsOf = video => timeAt(video, video.length - 1) - timeAt(video, 0);

/** @param {Video} video @param {number} most the number of labels */
export function axis(video, most) {
  const [first, seconds] = [timeAt(video, 0), secondsOf(video)];
  const step = TICKS.find(each => seconds / each < most) ?? seconds / most;
  const ticks = [];
  for (let count = Math.ceil(first / step); count * step <= first + 0.94 * seconds; count++) {
    const left = (100 * interpolate(video, 1, count * step)) / video.length;
    ticks.push(make("span", { style: `left:${left}%` }, clockText(count * step, step < 1 ? 1 : 0)));
  }
  return make("div", { className: "lane" }, make("span"), make("div", { className: "axis" }, ticks));
}

/**
 * For each of `columns` stretches of a video, the most tracks that show at once.
 * @param {Video} video @param {Pick<Track, "spans">[]} tracks @param {number} columns
 */
export function counts(video, tracks, columns) {
  const steps = new Int32Array(video.length + 1);
  for (const { spans } of tracks) {
    let end = 0; // two pieces of one track count once
    for (const [, start, stop] of spans.length > 1 ? spans.toSorted((a, b) => a[1] - b[1]) : spans) {
      if (stop <= end) continue;
      steps[Math.max(start, end)]++;
      steps[(end = stop)]--;
    }
  }
  const most = new Int32Array(columns);
  for (let index = 0, count = 0; index < video.length; index++) {
    count += steps[index];
    const column = Math.floor((index * columns) / video.length);
    if (count > most[column]) most[column] = count;
  }
  return most;
}

/**
 * A bar chart of how many of `tracks` show over time.
 * @param {Video} video @param {string} label @param {number[]} colour @param {{spans: Span[]}[]} tracks
 */
export function lane(video, label, colour, tracks) {
  const values = counts(video, tracks, Math.min(COLUMNS, video.length));
  const [canvas, peak] = [make("canvas", { width: values.length, height: HEIGHT }), Math.max(1, ...values)];
  const pen = penOf(canvas);
  pen.fillStyle = rgba(colour);
  values.forEach((value, column) => pen.fillRect(column, HEIGHT, 1, -Math.ceil((HEIGHT * value) / peak)));
  const title = peak > 1 ? `${label}: up to ${peak} at once` : label;
  return make("div", { className: peak > 1 ? "lane counting" : "lane", title },
    make("span", { className: "lane-name" }, make("span", {}, label), peak > 1 && make("span", { className: "dim" }, `≤${peak}`)),
    canvas);
}

/**
 * Makes a click or a drag on a timeline seek.
 * @param {HTMLElement} timeline @param {(share: number) => void} seek
 */
export function seekable(timeline, seek) {
  timeline.onpointerdown = timeline.onpointermove = event => {
    const bar = timeline.querySelector(".axis")?.getBoundingClientRect();
    if (!bar || event.buttons !== 1) return;
    timeline.setPointerCapture(event.pointerId);
    seek(clamp((event.clientX - bar.left) / bar.width, 0, 1 - 1e-9));
  };
}

/** @param {HTMLElement} timeline @param {Video} video @param {number} index */
export const markTime = (timeline, video, index) => timeline.style.setProperty("--at", String((index + 0.5) / video.length));
