// Draws the frame with its masks, and what the user is drawing.

/** @import { Frame, Stroke } from "./store.js" */
import { soon } from "../../report/web/dom.js";
import { CROWD, drawShape, pathOf, penOf, unitOf } from "../../report/web/drawing.js";
import { colourOf, state, watch } from "./store.js";
import { placement, screen } from "./viewport.js";

const SUGGESTED = [235, 235, 235];
const DRAWN = [255, 230, 60];

const pen = penOf(screen);

/** @param {Frame} frame @param {number} hidden a track that is being redrawn */
function drawMasks(frame, hidden) {
  const { result, chosen, doubt, tab } = state;
  const shapes = Object.entries(frame.tracks);
  for (const [id, outlines] of shapes) {
    const track = result.tracks.get(Number(id));
    if (!track || track.id === hidden) continue;
    const label = chosen.length < 2 && (shapes.length < CROWD || chosen.includes(track.id)) ? result.labelOf(track) : id;
    drawShape(pen, outlines, colourOf(track), label, chosen.includes(track.id));
  }
  const asked = tab === "queue" && doubt?.kind === "suggestion" && frame.suggestions[doubt.tracks[0]];
  if (asked) drawShape(pen, asked, SUGGESTED, "suggestion", true);
}

/** @param {Stroke} stroke */
function drawStroke({ points, radius, erases }) {
  Object.assign(pen, { strokeStyle: erases ? "#f448" : "#fe38", lineWidth: 2 * radius, lineCap: "round", lineJoin: "round" });
  pen.stroke(pathOf([[points[0], ...points].flat()], ""));
}

/** @param {number[]} box */
function drawBox([left, top, right, bottom]) {
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: unitOf(pen) }).strokeRect(left, top, right - left, bottom - top);
}

/** @param {number[][]} points @param {string} colour */
function drawPoints(points, colour) {
  const side = 8 * unitOf(pen);
  pen.fillStyle = colour;
  for (const [x, y] of points) pen.fillRect(x - side / 2, y - side / 2, side, side);
}

function draw() {
  const { frame, drawing, gesture } = state;
  const [{ scale, left, top }, ratio] = [placement(), devicePixelRatio];
  const size = { width: Math.round(ratio * screen.clientWidth), height: Math.round(ratio * screen.clientHeight) };
  if (size.width !== screen.width || size.height !== screen.height) Object.assign(screen, size);
  pen.reset();
  if (!frame) return;
  pen.setTransform(ratio * scale, 0, 0, ratio * scale, ratio * left, ratio * top);
  if (frame.picture) pen.drawImage(frame.picture, 0, 0, ...frame.size);
  const drawn = state.draft || drawing?.video !== frame.video ? null : drawing.frames.get(frame.index);
  if (state.masks) drawMasks(frame, (drawn?.outlines && drawing?.track) || 0);
  if (drawn?.outlines && state.masks) drawShape(pen, drawn.outlines, DRAWN, "", true);
  for (const box of [drawn?.prompt.box, gesture?.box]) if (box) drawBox(box);
  drawPoints(drawn?.prompt.points ?? [], "#2e6");
  drawPoints(drawn?.prompt.without ?? [], "#f44");
  if (gesture?.stroke) drawStroke(gesture.stroke);
}

const drawSoon = soon(draw);
watch(["frame", "result", "chosen", "masks", "viewport", "drawing", "gesture", "draft", "doubt", "tab"], drawSoon);
new ResizeObserver(drawSoon).observe(screen);
