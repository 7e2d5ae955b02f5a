/** @import { ObjectClass, Outlines, Track } from "./types.js" */
import { make } from "./dom.js";

export const CROWD = 12; // tracks in a frame, from which their classes' names would hide them

/** @param {number[]} colour @param {number} alpha */
export const rgba = (colour, alpha = 1) => `rgba(${colour.join(",")},${alpha})`;

/** @param {ObjectClass} entry */
export const swatch = entry => make("span", { className: "swatch", style: `background:${rgba(entry.colour)}` });

/** @param {HTMLCanvasElement} canvas */
export const penOf = canvas => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** @param {Track} track */
export const card = track =>
  make("figure", { className: "card", title: `Track ${track.id} in ${track.video}` },
    make("img", { loading: "lazy", src: track.thumbnail, alt: `Track ${track.id}` }),
    make("figcaption", {},
      make("div", {}, track.video),
      make("div", { className: "dim" },
        make("span", {}, `#${track.id}${track.reviewed ? " ✓" : ""}`), track.confidence.toFixed(2))));

/** @param {Outlines} lines @param {string} end "Z" closes each */
export const pathOf = (lines, end = "Z") =>
  new Path2D(lines.map(line => `M${line.map(value => value + 0.5).join(" ")}${end}`).join(""));

/** The length of a pixel of the page, in the pen's units. @param {CanvasRenderingContext2D} pen */
export const unitOf = pen => pen.canvas.width / (pen.canvas.clientWidth || pen.canvas.width) / pen.getTransform().a;

/**
 * @param {CanvasRenderingContext2D} pen @param {Outlines} outlines @param {number[]} colour @param {string} label
 */
export function drawShape(pen, outlines, colour, label, strong = false) {
  const [path, unit] = [pathOf(outlines), unitOf(pen)];
  Object.assign(pen, { fillStyle: rgba(colour, strong ? 0.5 : 0.35), strokeStyle: strong ? "#fff" : rgba(colour) });
  Object.assign(pen, { lineWidth: 1.5 * unit, lineJoin: "round" });
  pen.fill(path, "evenodd");
  pen.stroke(path);
  let [left, top] = [0, Infinity];
  for (const outline of outlines) {
    for (let i = 0; i < outline.length; i += 2) if (outline[i + 1] < top) [left, top] = [outline[i], outline[i + 1]];
  }
  pen.save();
  pen.translate(left, Math.max(top - 5 * unit, 14 * unit));
  pen.scale(unit, unit); // browsers round very small fonts
  Object.assign(pen, { font: "600 12px system-ui", textAlign: "center", strokeStyle: "#000", fillStyle: "#fff", lineWidth: 3 });
  pen.strokeText(label, 0, 0);
  pen.fillText(label, 0, 0);
  pen.restore();
}
