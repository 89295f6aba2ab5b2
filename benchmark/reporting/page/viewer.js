// One image under two methods, painted from the bits that pictures.py packs.

const COLOURS = all("#enlarged .legend span").map(({ style }) => style.background.match(/\d+/g));
const [FOUND, FALSE_ALARM, MISSED] = COLOURS;

async function decoded(webp) {
  const bytes = Uint8Array.from(atob(webp), (letter) => letter.charCodeAt(0));
  return createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" });
}

function canvasOf(picture, { width, height }) {
  const canvas = make("canvas", { width, height });
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(picture, 0, 0, width, height);
  return canvas;
}

const pixelsOf = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);

// Plane 0 is the label, which is painted white on black. The others are the rows' masks.
function paint(photograph, bits, plane) {
  const canvas = canvasOf(photograph, bits);
  const [pixels, planes] = [pixelsOf(canvas), pixelsOf(canvasOf(bits, bits)).data];
  const [colours, channel, bit] = [pixels.data, Math.floor(plane / 5), 8 << plane % 5];
  for (let at = 0; at < colours.length; at += 4) {
    const [isVessel, isMarked] = [planes[at] & 8, planes[at + channel] & bit];
    if (isMarked) colours.set(isVessel ? FOUND : FALSE_ALARM, at);
    else if (isVessel) colours.set(MISSED, at);
    else colours[at] = colours[at + 2] = colours[at + 1] = plane ? colours[at + 1] >> 1 : 0;
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

const enlarged = document.querySelector("#enlarged");

// Shows a pair of panes large, round a place that is given as shares of their width and height.
function enlarge(figures, centre) {
  const slider = enlarged.querySelector("input");
  const panes = [];
  const copies = figures.map((figure) => {
    const canvas = figure.querySelector("canvas");
    const pane = make("div", { className: "pane", tabIndex: 0 }, canvasOf(canvas, canvas));
    panes.push(pane);
    return make("figure", {}, pane, figure.querySelector("figcaption").cloneNode(true));
  });
  const follow = (leader) => {
    const { scrollLeft, scrollTop, clientWidth, clientHeight, scrollWidth, scrollHeight } = leader;
    centre = [(scrollLeft + clientWidth / 2) / scrollWidth, (scrollTop + clientHeight / 2) / scrollHeight];
    for (const pane of panes) if (pane !== leader) pane.scrollTo(scrollLeft, scrollTop);
  };
  for (const pane of panes) {
    pane.onscroll = () => follow(pane);
    pane.onpointermove = ({ buttons, pointerType, movementX, movementY }) => {
      if (buttons && pointerType === "mouse") pane.scrollBy(-movementX, -movementY);
    };
  }
  slider.oninput = () => {
    for (const pane of panes) {
      pane.firstChild.style.width = `${100 * slider.value}%`;
      const [x, y] = [centre[0] * pane.scrollWidth, centre[1] * pane.scrollHeight];
      pane.scrollTo(x - pane.clientWidth / 2, y - pane.clientHeight / 2);
    }
  };
  enlarged.querySelector(".panes").replaceChildren(...copies);
  enlarged.showModal();
  slider.oninput();
}

function pane(content, title, caption) {
  const heading = make("figcaption", {}, make("strong", {}, title), " ", caption);
  if (content.tagName !== "CANVAS") return make("figure", {}, content, heading);
  const opener = button(content, ({ detail, clientX, clientY }) => {
    const { left, top, width, height } = content.getBoundingClientRect();
    const centre = detail ? [(clientX - left) / width, (clientY - top) / height] : [0.5, 0.5];
    enlarge(all("figure:has(canvas)", opener.closest(".panes")), centre);
  });
  opener.ariaLabel = `Enlarge: ${title}`;
  return make("figure", {}, opener, heading);
}

function setUpViewer(viewer) {
  const { images, order, command, columns, pictures } = dataOf(viewer);
  const ranks = { [order.length >> 1]: " (median)", [order.length - 1]: " (worst)", 0: " (best)" };
  const has = (id) => Object.hasOwn(pictures, id);
  const choice = (texts, selectedIndex) =>
    Object.assign(make("select", {}, ...texts.map((text) => new Option(text))), { selectedIndex, onchange: show });
  const image = choice(
    order.map((id, rank) => id + (ranks[rank] ?? "") + (has(id) ? "" : ", not drawn")),
    has(order[order.length >> 1]) ? order.length >> 1 : order.findIndex(has),
  );
  const count = ({ drawn }) =>
    drawn.length === order.length ? "" : ` (${drawn.length} of ${order.length} images)`;
  const fullest = [...columns.keys()].sort((a, b) => columns[b].drawn.length - columns[a].drawn.length);
  const names = columns.map((column) => column.name + count(column));
  const sides = fullest.slice(0, 2).map((first) => choice(names, first));
  const move = (step) => () => {
    const turns = order.map((_, n) => (image.selectedIndex + step * (n + 1) + order.length) % order.length);
    image.selectedIndex = turns.find((rank) => has(order[rank]));
    show();
  };
  const [methods, given] = [1, 2].map(() => make("div", { className: "panes" }));
  const labelled = (words, select) => make("label", {}, words, select);
  viewer.prepend(
    bar(labelled("Image", image), button("Better", move(-1)), button("Worse", move(1))),
    make("div", { className: "panes" }, ...sides.map((side, n) => labelled(["Left", "Right"][n], side))),
    methods,
  );
  viewer.append(given);

  let latest;
  async function show() {
    const id = (latest = order[image.selectedIndex]);
    const [photograph, bits] = has(id) ? await Promise.all(pictures[id].slice(0, 2).map(decoded)) : [];
    if (id !== latest) return;
    const chosen = sides.map((side) => columns[side.selectedIndex]);
    const options = chosen.filter(({ reason }) => !reason).map(({ argument }) => `--method ${argument}`);
    const absent = ({ reason }) =>
      reason
        ? make("p", {}, `Not drawn: ${reason}.`)
        : make("p", {}, "Left out to keep this page small and quick to make. This draws it: ",
            make("code", {}, [command, ...new Set(options), "--image", images[id]].join(" ")));
    methods.replaceChildren(
      ...chosen.map((column) => {
        const content = column.drawn.includes(id) ? paint(photograph, bits, column.plane) : absent(column);
        return pane(content, column.title, column.scores[id]);
      }),
    );
    const step = bits && pictures[id][2] > 1 ? `one pixel of every ${pictures[id][2]} across and down` : "";
    given.replaceChildren(
      ...(bits ? [pane(canvasOf(photograph, bits), "Photograph", id), pane(paint(photograph, bits, 0), "Label", step)] : []),
    );
    viewer.dataset.image = id;
  }

  for (const cell of all(".images td.text", viewer.closest("section"))) {
    const id = cell.textContent;
    const open = () => {
      image.selectedIndex = order.indexOf(id);
      image.focus();
      viewer.scrollIntoView();
      show();
    };
    cell.replaceChildren(button(id, open));
  }
  show();
}

for (const viewer of all(".viewer")) {
  let isSetUp = false;
  onWidth(viewer, () => {
    if (!isSetUp) setUpViewer(viewer);
    isSetUp = true;
  });
}
