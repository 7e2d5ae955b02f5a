// The mouse on the screen: choosing, panning, zooming and drawing.

/** @import { Frame } from "./store.js" */
import { field } from "../../report/web/dom.js";
import { pathOf, penOf } from "../../report/web/drawing.js";
import { choose } from "./choosing.js";
import { addToPrompt } from "./prompts.js";
import { state, update } from "./store.js";
import { panBy, placeOf, placement, screen, zoomBy } from "./viewport.js";

const DRAG = 5; // pixels of the page from which a click is a drag
const probe = penOf(document.createElement("canvas"));

/** @typedef {{move: (event: PointerEvent) => void, end: (dragged: boolean) => unknown}} Gesture */

/** @param {Frame} frame @param {PointerEvent} down @returns {Gesture} */
function browsing(frame, down) {
  const place = placeOf(down);
  let last = down;
  return {
    move(event) {
      panBy([event.clientX - last.clientX, event.clientY - last.clientY]);
      last = event;
    },
    end(dragged) {
      const hit = Object.entries(frame.tracks).find(([, outlines]) => probe.isPointInPath(pathOf(outlines), ...place, "evenodd"));
      if (!dragged && down.button === 0) choose(hit ? Number(hit[0]) : null, down);
    },
  };
}

/** @param {Frame} frame @param {PointerEvent} down @returns {Gesture} */
function pointing(frame, down) {
  const start = placeOf(down);
  let box = [...start, ...start];
  return {
    move(event) {
      const end = placeOf(event);
      box = [Math.min, Math.max].flatMap(pick => [0, 1].map(axis => pick(start[axis], end[axis])));
      update({ gesture: { box } });
    },
    end: dragged => addToPrompt(frame, ({ points, without }) => {
      if (dragged) return { box };
      return down.shiftKey ? { without: [...without, start] } : { points: [...points, start] };
    }),
  };
}

/** @param {Frame} frame @param {PointerEvent} down @returns {Gesture} */
function brushing(frame, down) {
  const radius = field("radius").valueAsNumber / placement().scale;
  const stroke = { points: [placeOf(down)], radius, erases: down.shiftKey };
  return {
    move(event) {
      stroke.points.push(placeOf(event));
      update({ gesture: { stroke } });
    },
    end: () => addToPrompt(frame, ({ strokes }) => ({ strokes: [...strokes, stroke] })),
  };
}

screen.onpointerdown = down => {
  const { frame, drawing, tool } = state;
  if (!frame) return;
  const draws = drawing?.video === frame.video && down.button === 0;
  const gesture = (draws ? (tool === "brush" ? brushing : pointing) : browsing)(frame, down);
  let dragged = false;
  if (draws) update({ playing: false });
  screen.setPointerCapture(down.pointerId);
  screen.onpointermove = event => {
    dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG;
    if (dragged) gesture.move(event);
  };
  screen.onpointerup = () => {
    screen.onpointermove = screen.onpointerup = null;
    update({ gesture: null });
    return gesture.end(dragged);
  };
};
screen.oncontextmenu = event => event.preventDefault(); // the right button pans
screen.addEventListener("wheel", event => {
  event.preventDefault();
  zoomBy(event.deltaY < 0 ? 1.25 : 0.8, placeOf(event));
}, { passive: false });
