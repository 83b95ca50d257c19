// The widgets of free_forms.py: a text is typed, and boxes are drawn. See widgets.js.
"use strict";

function markedRuns(runs) {
  return runs.map(([text, marked]) => (marked ? make("mark", {}, text) : text));
}

WIDGETS.text = (settings, submit) => {
  const field = make("textarea", { rows: 3, dir: "auto", ariaLabel: "The true text" });
  field.placeholder = "Press / to type. Shift and Enter starts a new line.";
  const label = make("p", { className: "disputed", dir: "auto" });
  const save = make("button", { type: "button", className: "save" }, make("kbd", {}, "Enter"), "Save");
  save.onclick = () => field.value.trim() && submit(field.value);
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) save.click();
  };
  return {
    element: make("div", {}, label, field, save),
    show(hint) {
      field.value = hint?.label ?? "";
      label.replaceChildren(...markedRuns(hint?.runs ?? []));
      const marks = new Map(hint?.answers);
      for (const said of document.querySelectorAll("#said th bdi")) {
        if (marks.has(said.textContent)) said.replaceChildren(...markedRuns(marks.get(said.textContent)));
      }
      document.getElementById("said").className = "texts";
    },
    press(key) {
      if (key === "/") field.focus();
      else if (key === "enter") save.click();
      else return false;
      return true;
    },
  };
};

const WORKER_COLOURS = ["#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a4fc9", "#8c6d31", "#e0218a"];

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// A box is [x1, y1, x2, y2, class]. It is drawn in hundredths of the image's width.
WIDGETS.boxes = ({ classes }, submit) => {
  let boxes = [];
  let workers = [];
  let chosen = -1;
  let frame, canvas, canDraw;
  const [theirs, ours] = [svg("g", { class: "theirs" }), svg("g", { class: "ours" })];
  const legend = make("div", { className: "legend" });
  const menu = make("select", { ariaLabel: "The box's class", hidden: classes.length < 2 });
  menu.append(...classes.map((name) => make("option", {}, name)));
  const remove = make("button", { type: "button" }, make("kbd", {}, "Delete"), "Remove the box");
  const words = make("span");
  const save = make("button", { type: "button", className: "save" }, make("kbd", {}, "Enter"), words);
  const help = make("p", { className: "note" });

  const scale = () => [100 / frame.width, (100 * frame.aspect) / frame.height];
  function outline([x1, y1, x2, y2, code], attributes, isNamed) {
    const [across, down] = scale();
    const [x, y] = [x1 * across, y1 * down];
    const rect = svg("rect", { x, y, width: (x2 - x1) * across, height: (y2 - y1) * down });
    const name = isNamed && classes.length > 1 ? svg("text", { x: x + 0.6, y: y + 3 }, classes[code]) : "";
    return svg("g", attributes, rect, name);
  }

  function draw() {
    const shown = workers.filter(({ tick }) => tick.checked);
    theirs.replaceChildren(
      ...shown.flatMap(({ boxes, colour }) =>
        boxes.map((box) => outline(box, { stroke: colour, fill: colour }, shown.length === 1)),
      ),
    );
    ours.replaceChildren(...boxes.map((box, k) => outline(box, { class: k === chosen ? "chosen" : "" }, true)));
    remove.disabled = chosen < 0;
    if (chosen >= 0) menu.selectedIndex = boxes[chosen][4];
    const n = boxes.length;
    words.textContent = n ? `Save ${n} ${n > 1 ? "boxes" : "box"}` : "Save: the image has no object";
  }

  function pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(canvas.getScreenCTM().inverse());
    const [across, down] = scale();
    const within = (value, most) => Number(Math.min(Math.max(value, 0), most).toPrecision(5));
    return [within(x / across, frame.width), within(y / down, frame.height)];
  }

  // A drag draws a box, or moves the chosen one's corner. A click chooses the smallest box under it.
  function startDrag(down) {
    if (down.button || !canDraw) return;
    canvas.setPointerCapture(down.pointerId);
    const [x, y] = pointOf(down);
    const [across, downward] = scale();
    const isNear = (side, at, by) => Math.abs(side - at) * by < 2;
    const old = boxes[chosen];
    const sideX = old && [0, 2].find((k) => isNear(old[k], x, across));
    const sideY = old && [1, 3].find((k) => isNear(old[k], y, downward));
    const resizes = sideX !== undefined && sideY !== undefined;
    const [fromX, fromY] = resizes ? [old[2 - sideX], old[4 - sideY]] : [x, y];
    let place = null;
    canvas.onpointermove = (move) => {
      if (place === null && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 4) return;
      const [toX, toY] = pointOf(move);
      chosen = place ??= resizes ? chosen : boxes.length;
      const corners = [Math.min(fromX, toX), Math.min(fromY, toY), Math.max(fromX, toX), Math.max(fromY, toY)];
      boxes[place] = [...corners, Math.max(menu.selectedIndex, 0)];
      draw();
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      const area = (k) => (boxes[k][2] - boxes[k][0]) * (boxes[k][3] - boxes[k][1]);
      const isUnder = (k) => boxes[k][0] <= x && x <= boxes[k][2] && boxes[k][1] <= y && y <= boxes[k][3];
      if (place === null) chosen = [...boxes.keys()].filter(isUnder).sort((a, b) => area(a) - area(b))[0] ?? -1;
      else if (!area(place)) return remove.onclick();
      draw();
    };
  }

  remove.onclick = () => {
    boxes = boxes.filter((box, k) => k !== chosen);
    chosen = -1;
    draw();
  };
  menu.onchange = () => {
    if (chosen >= 0) boxes[chosen][4] = menu.selectedIndex;
    draw();
  };
  // Letters find a class in the menu, and must not skip or undo.
  menu.onkeydown = (event) => event.key.length === 1 && event.stopPropagation();
  save.onclick = () => submit(boxes);

  return {
    element: make("div", {}, help, legend, make("div", { className: "tools" }, menu, remove, save)),
    show(hint, content, setting) {
      const image = content.querySelector("img");
      [frame, boxes, chosen] = [setting, structuredClone(hint?.boxes ?? []), -1];
      workers = (hint?.workers ?? []).map((worker, k) => ({
        ...worker,
        colour: WORKER_COLOURS[k % WORKER_COLOURS.length],
        tick: make("input", { type: "checkbox", checked: true, onchange: draw }),
      }));
      legend.replaceChildren(
        ...workers.map(({ name, colour, tick }) => {
          tick.style.accentColor = colour;
          return make("label", {}, tick, make("bdi", {}, name));
        }),
      );
      canDraw = Boolean(image || hint);
      save.disabled = !canDraw;
      help.textContent = canDraw
        ? "Drag to draw a box. Click a box to choose it; then drag a corner, or remove it." +
          (hint ? " The thick boxes are saved, and the thin ones are the workers'." : "")
        : "The boxes cannot be checked without the image.";
      const size = { width: 100, height: 100 * frame.aspect };
      const ground = image ? svg("image", { href: image.src, preserveAspectRatio: "none", ...size }) : "";
      canvas = svg("svg", { class: "drawing", viewBox: `0 0 100 ${size.height}`, role: "img" }, ground, theirs, ours);
      canvas.ariaLabel = "The image and its boxes";
      canvas.onpointerdown = startDrag;
      image?.remove();
      if (canDraw) content.append(canvas);
      draw();
    },
    press(key) {
      if (key === "enter") save.click();
      else if (key === "delete" || key === "backspace") remove.click();
      else return false;
      return true;
    },
  };
};
