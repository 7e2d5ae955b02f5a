/** @import { ReportVideo } from "./types.js" */
import { counted, make } from "./dom.js";
import { pathOf, penOf } from "./drawing.js";

const WIDTH = 960;
const GOLDEN_ANGLE = 137.508; // hues this far apart never repeat

/**
 * Each track's path over the scene, with a dot at its end.
 * @param {ReportVideo} video @param {HTMLVideoElement} screen that gives the scene, once it has loaded
 */
export function pathPlot(video, screen) {
  const canvas = make("canvas", { className: "paths", width: WIDTH, height: (WIDTH * video.height) / video.width });
  const [pen, scale] = [penOf(canvas), WIDTH / video.width];
  pen.scale(scale, scale);
  function draw() {
    for (const [track, points] of video.paths) {
      const colour = `hsl(${GOLDEN_ANGLE * track} 90% 62%)`;
      Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 3 / scale, lineJoin: "round" });
      pen.stroke(pathOf([points], ""));
      pen.beginPath();
      pen.arc(points[points.length - 2], points[points.length - 1], 6 / scale, 0, 2 * Math.PI);
      pen.fill();
    }
  }
  function drawOverScene() {
    pen.drawImage(screen, 0, 0, video.width, video.height);
    pen.fillStyle = "#0007";
    pen.fillRect(0, 0, video.width, video.height);
    draw();
  }
  draw();
  screen.addEventListener("seeked", drawOverScene, { once: true });
  return make("details", { open: true }, make("summary", { className: "dim" }, "Paths, a colour for each track"), canvas);
}

/** One measure of a sampler over its sweeps. @param {[string, number[]]} trace */
export function curve([name, values]) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const canvas = make("canvas", { className: "curve", width: 800, height: 240 });
  const last = Math.max(1, values.length - 1);
  const points = values.flatMap((value, i) => [10 + (780 * i) / last, 230 - (220 * (value - low)) / (high - low || 1)]);
  Object.assign(penOf(canvas), { strokeStyle: "#5ab0ff", lineWidth: 4 }).stroke(pathOf([points], ""));
  const ends = `from ${values[0].toLocaleString()} to ${values[values.length - 1].toLocaleString()}`;
  const range = make("span", { className: "dim" }, `${ends} over ${counted(values.length - 1, "sweep")}`);
  return make("div", { className: "panel" }, make("h3", {}, name, " ", range), canvas);
}
