// The galleries and the edits. The server holds the result, and the page is drawn anew from each answer.

let result, likeness = null, rangeStart = null, toastTimer;
const chosen = new Set();
const chosenTracks = () => [...chosen].map(id => result.trackById.get(id));
const current = () => chosenTracks().at(-1);

function tell(text, isError = false) {
  Object.assign(byId("toast"), { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 3000 + 60 * text.length);
}
const warn = error => tell(error.message, true);
addEventListener("unhandledrejection", event => warn(event.reason));

function answered(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function ask(question, value, then) {
  byId("question").textContent = question;
  byId("answer").value = value;
  const closed = answered(byId("ask"));
  byId("answer").select();
  if (await closed) await then(byId("answer").value);
}

async function edit(name, values, keywords = {}) {
  const { state, outcome } = await request("edit", { name, arguments: values, keywords });
  load(state);
  return outcome;
}

async function job(path, body) {
  await request(path, body);
  for (;;) {
    const { running, step, done, total, error, outcome } = await request("job");
    Object.assign(byId("progress"), { hidden: !running, value: done, max: total });
    byId("step").textContent = running ? step : "";
    if (error) throw new Error(error);
    if (!running) return outcome;
    await new Promise(resolve => setTimeout(resolve, 200));
  }
}

function load(state) {
  result = linkUp(state);
  for (const id of chosen) if (!result.trackById.has(id)) chosen.delete(id);
  byId("totals").textContent = `${totals(result)} · ${result.tracks.filter(track => track.reviewed).length} reviewed`;
  Object.assign(byId("undo"), { disabled: !result.undo, title: result.undo ?? "" });
  byId("names").replaceChildren(...result.classes.map(entry => new Option(entry.name)));
  shapes.forget();
  listClasses();
  open(result.videoByName.get(player.video?.name) ?? result.videos[0], player.index);
}

function open(video, index) {
  if (video.name !== player.video?.name) setRangeStart(null);
  player.show(video, index);
  listVideos();
  paged(byId("lanes"), video.tracks, 30, track => {
    const row = lane(`${track.entry.name} #${track.id}`, track.entry, track.spans, video.length);
    row.dataset.track = track.id;
    row.onclick = event => {
      choose(track, event);
      if (event.target.tagName === "CANVAS") player.show(video, Math.floor(video.length * event.offsetX / event.target.clientWidth));
    };
    return row;
  });
  markChosen();
}

// A list that is drawn anew keeps the length that the user gave it.
const pageSize = (parent, least) => Math.max(least, (parent?.children.length ?? 0) - 1);

function listVideos() {
  const videos = result.videos.filter(video => video.tracks.length || !byId("hide-empty").checked);
  paged(byId("videos"), videos, pageSize(byId("videos"), 200), video =>
    make("button", { className: video.name === player.video.name ? "current" : "", title: video.name, onclick: () => open(video, 0) },
      make("span", { className: "grow lane-name" }, video.name),
      [...new Set(video.tracks.map(track => track.entry))].slice(0, 4).map(swatch)));
}

function listClasses() {
  const order = byId("order").value;
  const rank = track => (order === "like" ? likeness[track.id] ?? 0 : track.confidence * (order === "sure" ? 1 : -1));
  const classes = result.classes.filter(entry => entry.tracks.length);
  for (const entry of classes) entry.tracks.sort((a, b) => rank(b) - rank(a));
  if (order === "like") classes.sort((a, b) => rank(b.tracks[0]) - rank(a.tracks[0]));
  const sizes = new Map(classes.map(entry => [entry, pageSize(byId(`sheet-${entry.id}`), 40)]));
  paged(byId("classes"), classes, pageSize(byId("classes"), 40), entry => classPanel(entry, sizes.get(entry)));
}

function classPanel(entry, size) {
  const button = (label, onclick) => make("button", { onclick }, label);
  const trackCard = track => {
    const element = Object.assign(card(track), { onclick: event => (choose(track, event), watch(track)) });
    element.dataset.track = track.id;
    return element;
  };
  return make("section", { className: "panel" },
    make("div", { className: "row" },
      swatch(entry), make("h3", {}, entry.name), make("span", { className: "dim grow" }, spreadOf(entry)),
      button("Rename", () => ask("Name", entry.name, name => edit("rename", [entry.id, name]))),
      button("Merge", () => ask("Into class", "", other => edit("merge", [other, entry.id]))),
      button("Split", () => ask("Into how many?", "2", count => edit("split", [entry.id, Number(count)]))),
      button("Drop", () => edit("drop", [entry.id]))),
    paged(make("div", { className: "sheet", id: `sheet-${entry.id}` }), entry.tracks, size, trackCard));
}

const cardTracks = () => [...document.querySelectorAll(".card")].map(element => result.trackById.get(Number(element.dataset.track)));

function choose(track, event = {}) {
  if (track && event.shiftKey && current()) {
    const ends = [current(), track].map(each => cardTracks().indexOf(each));
    for (const each of cardTracks().slice(Math.min(...ends), Math.max(...ends) + 1)) chosen.add(each.id);
  } else if (track && (event.ctrlKey || event.metaKey)) {
    chosen.delete(track.id) || chosen.add(track.id);
  } else {
    chosen.clear();
    if (track) chosen.add(track.id);
  }
  markChosen();
  if (player.frame) player.draw();
}

function watch(track) {
  const showing = track.video === player.video.name && track.spans.some(([, start, stop]) => start <= player.index && player.index < stop);
  const [, start, stop] = track.spans.reduce((a, b) => (b[2] - b[1] > a[2] - a[1] ? b : a));
  open(result.videoByName.get(track.video), showing ? player.index : (start + stop) >> 1);
}

function markChosen() {
  for (const element of document.querySelectorAll("[data-track]")) element.classList.toggle("chosen", chosen.has(Number(element.dataset.track)));
  byId("chosen").textContent = chosen.size ? `${chosen.size} chosen` : "Choose tracks";
  for (const id of ["mark", "move", "drop", "split-by"]) byId(id).disabled = !chosen.size;
  for (const id of ["cut", "range"]) byId(id).disabled = chosen.size !== 1 || current().video !== player.video.name;
  byId("join").disabled = chosen.size < 2;
}

function nextTrack(step) {
  const tracks = cardTracks();
  const track = tracks.at((tracks.indexOf(current()) + step) % tracks.length);
  if (!track) return;
  choose(track);
  watch(track);
  document.querySelector(".card.chosen").scrollIntoView({ block: "center" });
}

function setRangeStart(frame) {
  rangeStart = frame;
  byId("range").textContent = frame === null ? "Delete frames from here" : `Delete frame ${frame} to here`;
}

async function exportData() {
  const form = byId("export").firstElementChild;
  form.classes.replaceChildren(...result.classes.map(entry => new Option(entry.name, entry.id, true, true)));
  if (!await answered(byId("export"))) return;
  const fields = new FormData(form);
  const given = Object.fromEntries([...fields].filter(([, value]) => value));
  tell((await job("export", { ...given, classes: fields.getAll("classes") })).join("\n"));
}

const actions = {
  undo: async () => tell(`Undid: ${await edit("undo", [])}`),
  mark: () => edit("mark_reviewed", [...chosen], { reviewed: !chosenTracks().every(track => track.reviewed) }),
  move: () => ask("To class (a new name makes one)", "", to => edit("move", [[...chosen], to])),
  join: () => edit("join", [...chosen]),
  drop: () => edit("drop_tracks", [...chosen]),
  "split-by": () => edit("split", [current().class_id], { examples: [...chosen] }),
  cut: () => edit("cut", [current().id, player.frame.number]),
  range() {
    const [from, to] = [rangeStart, player.frame.number];
    setRangeStart(from === null ? to : null);
    if (from !== null) return edit("delete_frames", [current().id, Math.min(from, to), Math.max(from, to)]);
  },
  point: () => player.point(true),
  cancel: () => player.point(false),
  play: () => player.toggle(),
  back: () => player.step(-1),
  forth: () => player.step(1),
  "show-keys": () => byId("keys").showModal(),
  "show-export": exportData,
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;

const KEY_BUTTONS = { " ": "play", r: "mark", m: "move", j: "join", c: "cut", x: "range", a: "point", z: "undo", delete: "drop", "?": "show-keys" };
const KEY_ACTIONS = {
  arrowleft: event => player.step(event.shiftKey ? -10 : -1),
  arrowright: event => player.step(event.shiftKey ? 10 : 1),
  arrowup: () => nextTrack(-1),
  arrowdown: () => nextTrack(1),
  o: () => ((player.overlays = !player.overlays), player.draw()),
  escape: () => (player.point(false), setRangeStart(null), choose(null)),
};
addEventListener("keydown", event => {
  const key = event.key.toLowerCase();
  const typing = event.target.matches("input:not([type]), select") || document.querySelector("dialog[open]");
  if (typing || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z") || !(KEY_BUTTONS[key] || KEY_ACTIONS[key])) return;
  event.preventDefault();
  KEY_BUTTONS[key] ? byId(KEY_BUTTONS[key]).click() : KEY_ACTIONS[key](event);
});

byId("adding").onsubmit = async event => {
  event.preventDefault();
  const wanted = { ...player.pointer(), name: byId("new-name").value || null, everywhere: byId("everywhere").checked };
  const before = new Set(result.trackById.keys());
  player.point(false);
  const track = await job("add", wanted);
  load(await request("state"));
  choose(result.trackById.get(track));
  tell(`Added ${counted(result.tracks.filter(each => !before.has(each.id)).length, "track")}.`);
};
byId("order").onchange = async ({ target }) => {
  if (target.value === "like" && !current()) {
    target.value = "sure";
    tell("Choose a track first.");
  }
  if (target.value === "like") likeness = await request(`likeness/${current().id}`);
  target.blur();
  listClasses();
  markChosen();
};
byId("hide-empty").onchange = listVideos;
byId("scrub").oninput = ({ target }) => player.show(player.video, Number(target.value));
request("state").then(load);
