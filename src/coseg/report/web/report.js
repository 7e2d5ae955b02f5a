// A page that is opened from disk may load scripts and media, but may not fetch: outlines come as scripts.
const loadPreview = path => new Promise(resolve =>
  document.head.append(make("script", { src: `${path}.js`, onload: event => resolve(event.target.preview), onerror: () => resolve(null) })));

function player(video) {
  const [base] = video.layers;
  const screen = make("video", { muted: true, controls: true, playsInline: true, preload: "none" });
  const canvas = make("canvas", { width: 960, height: Math.round(960 * video.height / video.width) });
  screen.style.aspectRatio = `${video.width} / ${video.height}`;
  let part = 0, previews = [];

  function draw(time) {
    const pen = canvas.getContext("2d");
    pen.reset();
    for (const [layer, preview] of previews) {
      const place = Math.min(Math.floor(time / previews[0][1].step + 0.01), preview.frames.length - 1);
      const index = preview.frames[place];
      pen.setTransform(canvas.width / preview.width, 0, 0, canvas.height / preview.height, 0, 0);
      for (const [own, outlines] of Object.entries(preview.shapes[place])) {
        const holds = ([piece, start, stop]) => piece === layer.first_piece + Number(own) && start <= index && index < stop;
        const track = video.tracks.find(each => each.spans.some(holds));
        if (track) drawShape(pen, outlines, track.entry, track.entry.name);
      }
    }
  }
  function follow(_, frame) {
    draw(frame.mediaTime);
    screen.requestVideoFrameCallback(follow);
  }
  async function open() {
    const start = base.previews[part];
    const layers = video.layers.filter(layer => layer.previews.includes(start));
    const loaded = await Promise.all(layers.map(layer => loadPreview(`data/${layer.key}/${start}`)));
    previews = layers.map((layer, place) => [layer, loaded[place]]).filter(([, preview]) => preview);
    Object.assign(screen, { preload: "auto", src: `data/${base.key}/${start}.mp4` });
    screen.style.aspectRatio = `${loaded[0].width} / ${loaded[0].height}`;
  }
  screen.onended = () => {
    part = (part + 1) % base.previews.length;
    open().then(() => screen.play());
  };
  screen.requestVideoFrameCallback(follow);
  new IntersectionObserver(([seen], observer) => seen.isIntersecting && (observer.disconnect(), open()), { rootMargin: "300px" }).observe(screen);
  return make("div", { className: "screen" }, screen, canvas);
}

function videoPanel(video) {
  const classes = Map.groupBy(video.tracks, track => track.entry);
  const lanes = [...classes].map(([entry, tracks]) => lane(entry.name, entry, tracks.flatMap(track => track.spans), video.length));
  return make("div", { className: "panel" },
    make("h3", {}, video.name, " ", make("span", { className: "dim" }, `${counted(video.length, "frame")} · ${video.seconds.toFixed(1)} s`)),
    player(video),
    lanes.length ? lanes : make("div", { className: "dim" }, "Nothing was found."));
}

function classPanel(entry) {
  const tracks = entry.tracks.toSorted((a, b) => b.confidence - a.confidence);
  const open = track => () => {
    byId("filter").value = track.video;
    listVideos();
    byId("videos").scrollIntoView();
  };
  return make("div", { className: "panel" },
    make("div", { className: "row" }, swatch(entry), make("h3", {}, entry.name), make("span", { className: "dim" }, spreadOf(entry))),
    paged(make("div", { className: "sheet" }), tracks, 11, track => Object.assign(card(track), { onclick: open(track) })));
}

function curve([name, values]) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const points = values.map((value, i) => `${5 + 390 * i / Math.max(1, values.length - 1)},${115 - 110 * (value - low) / (high - low || 1)}`);
  const plot = make("div", { innerHTML: '<svg viewBox="0 0 400 120"><polyline fill="none" stroke="#5ab0ff" stroke-width="2"/></svg>' });
  plot.querySelector("polyline").setAttribute("points", points.join(" "));
  const range = `from ${values[0].toLocaleString()} to ${values.at(-1).toLocaleString()} over ${counted(values.length - 1, "sweep")}`;
  return make("div", { className: "panel" }, make("h3", {}, name, " ", make("span", { className: "dim" }, range)), plot);
}

function listVideos() {
  const fits = name => name.toLowerCase().includes(byId("filter").value.toLowerCase());
  paged(byId("videos"), result.videos.filter(video => fits(video.name) || video.tracks.some(track => fits(track.entry.name))), 24, videoPanel);
}

byId("totals").textContent = `${totals(result)} · method ${result.method}`;
paged(byId("classes"), result.classes.filter(entry => entry.tracks.length), 30, classPanel);
if (!result.tracks.length) byId("classes").replaceChildren("No object was found.");
byId("curves").append(...Object.entries(result.trace).map(curve));
byId("sampler").hidden = !byId("curves").children.length;
byId("filter").oninput = listVideos;
listVideos();
