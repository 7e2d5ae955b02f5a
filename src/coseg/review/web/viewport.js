// Zoom and pan: where the frame lies on the screen.

/** @import { Point } from "./store.js" */
import { byId, clamp } from "../../report/web/dom.js";
import { state, update } from "./store.js";

const MOST_ZOOM = 40;
const CONTEXT = 5; // sizes of an object that are shown around it
const MOST_FOCUS = 6;

export const screen = /** @type {HTMLCanvasElement} */ (byId("screen"));

/** Pixels of the page for one of the frame, and the place of the frame's corner. */
export function placement({ zoom, x, y } = state.viewport) {
  const [width, height] = state.frame?.size ?? [1, 1];
  const scale = zoom * Math.min(screen.clientWidth / width, screen.clientHeight / height);
  /** @param {number} room @param {number} side @param {number} centre */
  const corner = (room, side, centre) => (side <= room ? (room - side) / 2 : clamp(room / 2 - centre * side, room - side, 0));
  return { scale, left: corner(screen.clientWidth, scale * width, x), top: corner(screen.clientHeight, scale * height, y) };
}

/** The pixel of the frame under the mouse, or the nearest. @param {MouseEvent} event @returns {Point} */
export function placeOf(event) {
  const [{ scale, left, top }, box] = [placement(), screen.getBoundingClientRect()];
  const [width, height] = state.frame?.size ?? [1, 1];
  return [
    clamp((event.clientX - box.left - left) / scale, 0, width - 0.01),
    clamp((event.clientY - box.top - top) / scale, 0, height - 0.01),
  ];
}

/** The pixel of the frame in the middle of the screen. @returns {Point} */
function centre() {
  const { scale, left, top } = placement();
  return [(screen.clientWidth / 2 - left) / scale, (screen.clientHeight / 2 - top) / scale];
}

/** @param {number} zoom @param {number[]} middle in pixels of the frame @param {number[]} size of the frame */
const look = (zoom, middle, size = state.frame?.size ?? [1, 1]) =>
  update({ viewport: { zoom, x: middle[0] / size[0], y: middle[1] / size[1] } });

/** @param {number} factor @param {Point} fixed the pixel that stays in place */
export function zoomBy(factor, fixed = centre()) {
  const zoom = clamp(state.viewport.zoom * factor, 1, MOST_ZOOM);
  look(zoom, centre().map((value, axis) => fixed[axis] + ((value - fixed[axis]) * state.viewport.zoom) / zoom));
}

/** @param {number[]} offset in pixels of the page */
export const panBy = offset => look(state.viewport.zoom, centre().map((value, axis) => value - offset[axis] / placement().scale));

/** @param {number[]} box @param {number[]} size of the frame */
export function focusOn([left, top, right, bottom], size) {
  const zoom = Math.min(...size) / (CONTEXT * Math.max(right - left, bottom - top));
  look(clamp(zoom, 1, MOST_FOCUS), [(left + right) / 2, (top + bottom) / 2], size);
}
