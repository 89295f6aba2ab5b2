// Draws the plots of plots.py, at the width that they have on the screen.

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Matplotlib's markers: the corners, the turn in degrees, and the radius of every other corner.
const MARKERS = {
  o: [16, 0], ".": [16, 0], s: [4, 45], D: [4, 0], "^": [3, 0], v: [3, 180], "<": [3, 270],
  ">": [3, 90], p: [5, 0], h: [6, 0], X: [8, 45, 0.4], P: [8, 0, 0.4], "*": [10, 0, 0.4],
};
const DASHES = { "-": "none", "--": "7 4", ":": "2 3", "-.": "8 3 2 3" };

function marker(series, x, y, radius) {
  const [corners, turn, inner = 1] = MARKERS[series.marker];
  const size = series.marker === "." ? 2.2 : radius * (corners < 5 ? 1.25 : inner < 1 ? 1.6 : 1);
  const points = Array.from({ length: corners }, (_, corner) => {
    const angle = (corner / corners + turn / 360) * 2 * Math.PI;
    const reach = corner % 2 ? size * inner : size;
    return [x + reach * Math.sin(angle), y - reach * Math.cos(angle)];
  });
  const fill = series.dashes === "-" ? series.colour : "white";
  return svg("polygon", { points: points.join(" "), fill, stroke: series.colour });
}

function line(series, points) {
  const style = { fill: "none", stroke: series.colour, "stroke-dasharray": DASHES[series.dashes] };
  return svg("polyline", { points: points.join(" "), "stroke-width": 1.7, ...style });
}

function ticksOf(axis, [low, high], most) {
  if (axis.ticks.length) return axis.ticks.filter(([value]) => low <= value && value <= high);
  const least = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  const values = Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
  return values.map((value) => [value, `${+value.toPrecision(10)}`]);
}

let clipCount = 0;

// Returns the drawing, and a function from a place in it to the values there.
function drawPlot(plot, view, hidden, width) {
  const named = plot.y.ticks.length > 0; // then the names stand inside, where long ones fit
  const height = named ? 60 + 46 * plot.y.ticks.length : Math.max(230, Math.min(0.8 * width, 400));
  const [left, right, top, bottom] = [named ? 12 : 54, width - 14, 8, height - 42];
  const between = (value, [a, b], [c, d]) => c + ((value - a) / (b - a)) * (d - c);
  const x = (value) => +between(value, view[0], [left, right]).toFixed(1);
  const y = (value) => +between(value, view[1], [bottom, top]).toFixed(1);
  const text = (words, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, words);
  const clip = svg("clipPath", { id: `clip${clipCount++}` });
  clip.append(svg("rect", { x: left, y: top, width: right - left, height: bottom - top }));
  const label = [plot.y.label, plot.x.label].filter(Boolean).join(" against ");
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, clip);
  for (const [value, words] of ticksOf(plot.x, view[0], width / 55)) {
    drawing.append(svg("line", { x1: x(value), x2: x(value), y1: top, y2: bottom }));
    drawing.append(text(words, { x: x(value), y: bottom + 16 }));
  }
  for (const [value, words] of ticksOf(plot.y, view[1], 8)) {
    const place = named ? { x: left + 2, y: y(value + 0.38) } : { x: left - 5, y: y(value) + 4 };
    if (!named) drawing.append(svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }));
    if (named && 7 * words.length > right - left) place.textLength = right - left - 4;
    drawing.append(text(words, { ...place, lengthAdjust: "spacingAndGlyphs", "text-anchor": named ? "start" : "end" }));
  }
  drawing.append(
    text(plot.x.label, { x: (left + right) / 2, y: height - 6 }),
    text(plot.y.label, { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }),
  );
  const shown = plot.series.filter(({ name }) => !hidden.has(name)).reverse();
  const layer = (series, title, ...shapes) => {
    const attributes = { "clip-path": `url(#${clip.id})`, "data-series": series.name };
    drawing.append(svg("g", attributes, svg("title", {}, title), ...shapes));
  };
  for (const series of shown.filter((series) => series.line.length)) {
    layer(series, series.name, line(series, series.line.map(([a, b]) => [x(a), y(b)])));
  }
  for (const series of shown) {
    series.points.forEach(([a, b], number) => {
      const hint = named ? `${series.hints[number]}: ${a}` : `${plot.y.label}: ${b.toFixed(2)}`;
      layer(series, `${series.name}\n${hint}`, marker(series, x(a), y(b), named ? 2.4 : 4.5));
    });
  }
  const valuesAt = (a, b) => [between(a, [left, right], view[0]), between(b, [bottom, top], view[1])];
  return [drawing, valuesAt];
}

// Returns a plot's element, and the function that draws it again.
function zoomablePlot(plot, hidden) {
  const start = [plot.x.limits, plot.y.limits];
  const places = plot.series.flatMap((series) => [...series.line, ...series.points]);
  const whole = start.map((limits, n) =>
    places.reduce(([low, high], place) => [Math.min(low, place[n]), Math.max(high, place[n])], limits),
  );
  const frame = make("div", { className: "plot" });
  let view, valuesAt, drawing, from, box;
  const draw = (next = view ?? start) => {
    view = [next[0], plot.y.ticks.length ? start[1] : next[1]];
    if (!frame.clientWidth) return;
    [drawing, valuesAt] = drawPlot(plot, view, hidden, frame.clientWidth);
    frame.replaceChildren(drawing);
  };
  const isWideEnough = (next) => next.every(([a, b], n) => b - a > (start[n][1] - start[n][0]) / 1e3);
  // The middle one of the markers in view keeps its place: in a ROC plot, they lie in the corner.
  const zoom = (factor) => () => {
    const points = plot.series.flatMap((series) => (hidden.has(series.name) ? [] : series.points));
    const seen = points.filter((point) => view.every(([a, b], n) => a <= point[n] && point[n] <= b));
    const next = view.map(([low, high], n) => {
      const values = seen.map((point) => point[n]).sort((a, b) => a - b);
      const fixed = values[values.length >> 1] ?? (low + high) / 2;
      const [a, b] = [low, high].map((end) => fixed + (end - fixed) * factor);
      return [Math.max(a, whole[n][0]), Math.min(b, whole[n][1])];
    });
    if (isWideEnough(next)) draw(next);
  };
  const placeOf = ({ clientX, clientY }) => {
    const { left, top } = frame.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  frame.onpointerdown = (event) => {
    if (event.pointerType === "touch" || event.button) return; // a finger scrolls the page
    from = placeOf(event);
    drawing.append((box = svg("rect", { class: "box" })));
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    if (!from) return;
    placeOf(event).forEach((to, n) => {
      box.setAttribute(["x", "y"][n], Math.min(from[n], to));
      box.setAttribute(["width", "height"][n], Math.abs(to - from[n]));
    });
  };
  frame.onpointerup = (event) => {
    if (!from) return;
    const to = placeOf(event);
    const corners = [valuesAt(...from), valuesAt(...to)];
    const next = [0, 1].map((n) => corners.map((corner) => corner[n]).sort((a, b) => a - b));
    const isBox = to.every((end, n) => Math.abs(end - from[n]) > 8) && isWideEnough(next);
    from = null;
    draw(isBox ? next : view);
  };
  onWidth(frame, () => draw());
  const tools = [button("Zoom in", zoom(0.6)), button("Zoom out", zoom(1 / 0.6))];
  return [make("div", {}, frame, bar(...tools, button("Reset", () => draw(start)))), () => draw()];
}

// A row that is hidden in one plot is hidden in all of that view.
for (const section of all("section")) {
  const [hidden, updates] = [new Set(), []];
  for (const figure of all(".chart", section)) {
    const plots = dataOf(figure);
    const panels = plots.map((plot) => zoomablePlot(plot, hidden));
    const looks = new Map(plots.flatMap((plot) => plot.series.map((series) => [series.name, series])));
    const toggles = [...looks].map(([name, series]) => {
      const toggle = button(name, () => {
        if (!hidden.delete(name)) hidden.add(name);
        for (const update of updates) update();
      });
      const sample = [line(series, [[0, 9], [28, 9]]), marker(series, 14, 9, 4.5)];
      toggle.prepend(svg("svg", { viewBox: "0 0 28 18", "aria-hidden": true }, ...sample));
      toggle.ariaPressed = true;
      updates.push(() => (toggle.ariaPressed = !hidden.has(name)));
      return toggle;
    });
    updates.push(...panels.map(([, draw]) => draw));
    figure.lastElementChild.before(
      make("div", { className: "toggles" }, ...toggles),
      make("div", { className: "panels" }, ...panels.map(([element]) => element)),
    );
  }
}
