// Shared by the report and the review page. Names reach the page as text nodes only, never as markup.

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(child => child !== null && child !== false));
  return element;
}

const byId = id => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
const colour = (entry, alpha = 1) => `rgba(${entry.colour.join(",")},${alpha})`;
const swatch = entry => make("span", { className: "swatch", style: `background:${colour(entry)}` });

function linkUp(result) {
  result.classById = new Map(result.classes.map(entry => [entry.id, Object.assign(entry, { tracks: [] })]));
  result.videoByName = new Map(result.videos.map((video, place) => [video.name, Object.assign(video, { place, tracks: [] })]));
  result.trackById = new Map(result.tracks.map(track => [track.id, track]));
  for (const track of result.tracks) {
    track.entry = result.classById.get(track.class_id);
    track.entry.tracks.push(track);
    result.videoByName.get(track.video).tracks.push(track);
  }
  return result;
}

const totals = result =>
  [counted(result.classes.length, "class"), counted(result.tracks.length, "track"), counted(result.videos.length, "video")].join(" · ");

const spreadOf = entry =>
  `id ${entry.id} · ${counted(entry.tracks.length, "track")} in ${counted(new Set(entry.tracks.map(track => track.video)).size, "video")}`;

function card(track) {
  return make("figure", { className: "card", title: `Track ${track.id} in ${track.video}` },
    make("img", { loading: "lazy", src: track.thumbnail, alt: `Track ${track.id}` }),
    make("figcaption", {},
      make("div", {}, track.video),
      make("div", { className: "dim" }, make("span", {}, `#${track.id}${track.reviewed ? " ✓" : ""}`), track.confidence.toFixed(2))));
}

// Shows a page of `items` at a time, so that a large result opens as fast as a small one.
function paged(parent, items, size, build) {
  const more = make("button", { onclick: () => extend() });
  let shown = 0;
  function extend() {
    more.before(...items.slice(shown, shown += size).map(build));
    more.textContent = `${items.length - shown} more`;
    more.hidden = shown >= items.length;
  }
  parent.replaceChildren(more);
  extend();
  return parent;
}

function lane(label, entry, spans, length) {
  const canvas = make("canvas", { width: 1000, height: 1 });
  const pen = canvas.getContext("2d");
  pen.fillStyle = colour(entry);
  for (const [, start, stop] of spans) pen.fillRect(1000 * start / length, 0, Math.max(2, 1000 * (stop - start) / length), 1);
  return make("div", { className: "lane" }, make("span", { className: "lane-name", title: label }, label), canvas);
}

function drawShape(pen, outlines, entry, label, strong = false) {
  const path = new Path2D();
  let [left, top] = [0, Infinity];
  for (const outline of outlines) {
    for (let i = 0; i < outline.length; i += 2) {
      path[i ? "lineTo" : "moveTo"](outline[i] + 0.5, outline[i + 1] + 0.5);
      if (outline[i + 1] < top) [left, top] = [outline[i], outline[i + 1]];
    }
    path.closePath();
  }
  const unit = pen.canvas.width / (pen.canvas.clientWidth || 640) / pen.getTransform().a;
  pen.fillStyle = colour(entry, strong ? 0.5 : 0.35);
  pen.fill(path, "evenodd");
  pen.strokeStyle = strong ? "#fff" : colour(entry);
  pen.lineWidth = 2 * unit;
  pen.stroke(path);
  Object.assign(pen, { font: `600 ${13 * unit}px system-ui`, textAlign: "center", strokeStyle: "#000", fillStyle: "#fff", lineWidth: 3 * unit });
  for (const draw of ["strokeText", "fillText"]) pen[draw](label, left, Math.max(top - 5 * unit, 14 * unit));
}
