// The player: one frame at a time, with overlays, a timeline, and pointing at objects.

const BATCH = Number(document.documentElement.dataset.batch);

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post).catch(() => { throw new Error("coseg review is no longer running."); });
  if (response.ok) return response.headers.get("Content-Type") === "image/jpeg" ? response.blob() : response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail?.[0]?.msg ?? detail ?? response.statusText);
}

// Keeps the latest few answers.
function remembering(size, load) {
  const kept = new Map();
  const get = path => {
    if (!kept.has(path)) kept.set(path, load(path).catch(error => { kept.delete(path); throw error; }));
    if (kept.size > size) kept.delete(kept.keys().next().value);
    return kept.get(path);
  };
  return Object.assign(get, { forget: () => kept.clear() });
}

const pictures = remembering(3 * BATCH, path => request(path).then(blob => createImageBitmap(blob)));
const shapes = remembering(8, request);

const player = {
  video: null, index: 0, frame: null, picture: null, playing: false, overlays: true,
  pointing: null, // the points, box and outlines of an object that is being added
  screen: byId("screen"),

  async show(video, index) {
    index = Math.max(0, Math.min(index, video.length - 1));
    if (this.pointing && (video.name !== this.video.name || index !== this.index)) this.point(true);
    Object.assign(this, { video, index });
    const batch = place => shapes(`shapes/${video.place}/${Math.floor(place / BATCH)}`);
    const [picture, frames] = await Promise.all([pictures(`frame/${video.place}/${index}`).catch(warn), batch(index)]);
    if (this.video !== video || this.index !== index) return;
    Object.assign(this, { picture, frame: frames[index % BATCH] });
    this.draw();
    for (const ahead of picture ? [1, 2, BATCH / 2].map(step => index + step).filter(place => place < video.length) : []) {
      pictures(`frame/${video.place}/${ahead}`).catch(() => {});
      batch(ahead);
    }
  },

  draw() {
    const { screen, frame, video, pointing } = this;
    const [width, height] = frame.size;
    Object.assign(screen, { width: 1280, height: Math.round(1280 * height / width) });
    const pen = screen.getContext("2d");
    pen.scale(1280 / width, 1280 / width);
    if (this.picture) pen.drawImage(this.picture, 0, 0, width, height);
    for (const [id, outlines] of this.overlays && !pointing?.outlines ? Object.entries(frame.tracks) : []) {
      const track = result.trackById.get(Number(id));
      if (track) drawShape(pen, outlines, track.entry, `${track.entry.name} #${id}`, chosen.has(track.id));
    }
    if (pointing?.outlines) drawShape(pen, pointing.outlines, { colour: [255, 230, 60] }, "", true);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: width / 400 });
    if (pointing?.box) pen.strokeRect(pointing.box[0], pointing.box[1], pointing.box[2] - pointing.box[0], pointing.box[3] - pointing.box[1]);
    for (const [kind, fill] of pointing ? [["points", "#2e6"], ["without", "#f44"]] : []) {
      pen.fillStyle = fill;
      for (const [x, y] of pointing[kind]) pen.fillRect(x - width / 200, y - width / 200, width / 100, width / 100);
    }
    byId("video-name").textContent = video.name;
    byId("position").textContent = `frame ${frame.number} · ${frame.time.toFixed(2)} s`;
    Object.assign(byId("scrub"), { max: video.length - 1, value: this.index });
    byId("lanes").style.setProperty("--at", (this.index + 0.5) / video.length);
  },

  step(frames) {
    return this.show(this.video, this.index + frames);
  },

  async toggle() {
    const turn = this.playing = !this.playing && Symbol();
    byId("play").textContent = turn ? "Pause" : "Play";
    while (turn && this.playing === turn) {
      const wait = Math.min(500, 1000 * this.video.seconds / (this.video.length - 1) || 500);
      await Promise.all([this.show(this.video, (this.index + 1) % this.video.length), new Promise(done => setTimeout(done, wait))]);
    }
  },

  point(on) {
    if (on && this.playing) this.toggle();
    this.pointing = on ? { points: [], without: [], box: null, outlines: null } : null;
    this.screen.classList.toggle("pointing", on);
    byId("adding").hidden = !on;
    byId("track-tools").hidden = on;
    byId("add").disabled = true;
    if (this.frame) this.draw();
  },

  pointer() {
    const { points, without, box } = this.pointing;
    return { video: this.video.name, frame: this.frame.number, points, without, box };
  },

  placeOf(event) {
    const { left, top, width, height } = this.screen.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    return shares.map((share, axis) => Math.max(0, Math.min(share * this.frame.size[axis], this.frame.size[axis] - 0.01)));
  },

  trackAt([x, y]) {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    const holds = outlines => pen.isPointInPath(new Path2D(outlines.map(outline => `M${outline.join(" ")}Z`).join("")), x, y, "evenodd");
    return result.trackById.get(Number(Object.entries(this.frame.tracks).find(([, outlines]) => holds(outlines))?.[0]));
  },
};

player.screen.onpointerdown = down => {
  const { screen, pointing } = player;
  const start = player.placeOf(down);
  if (!pointing) return choose(player.trackAt(start), down);
  let dragged = false;
  screen.setPointerCapture(down.pointerId);
  screen.onpointermove = move => {
    if (!(dragged ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > 6)) return;
    const end = player.placeOf(move);
    pointing.box = [Math.min, Math.max].flatMap(pick => [0, 1].map(axis => pick(start[axis], end[axis])));
    player.draw();
  };
  screen.onpointerup = async () => {
    screen.onpointermove = screen.onpointerup = null;
    if (!dragged) pointing[down.shiftKey ? "without" : "points"].push(start);
    player.draw();
    pointing.outlines = await request("outline", player.pointer());
    byId("add").disabled = player.pointing !== pointing;
    player.draw();
  };
};
