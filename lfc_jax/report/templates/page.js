// Names reach the page only through textContent, so none is ever read as markup.
const NO_DATA = 255;
const dialog = document.querySelector("dialog");
const classNames = JSON.parse(dialog.dataset.classes);
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function shade(percent) {
  return percent === NO_DATA ? "#eceef1" : `hsl(211 62% ${100 - 0.72 * percent}%)`;
}

function confusion(cell) {
  const cells = Uint8Array.from(atob(cell.dataset.cells), (c) => c.charCodeAt(0));
  const totals = cell.dataset.totals.split(" ").map(Number);
  const names = cell.dataset.classes?.split(" ").map((c) => classNames[c]) ?? classNames;
  const rows = names.map((_, r) => cells.subarray(r * names.length, (r + 1) * names.length));
  return { names, rows, totals };
}

function drawPicture(cell) {
  const { rows } = confusion(cell);
  const button = add(cell, "button", { title: "Read this picture", onclick: () => enlarge(cell) });
  const pen = add(button, "canvas", { width: rows.length, height: rows.length }).getContext("2d");
  rows.forEach((row, y) =>
    row.forEach((percent, x) => {
      pen.fillStyle = shade(percent);
      pen.fillRect(x, y, 1, 1);
    }),
  );
}

function enlarge(cell) {
  const { names, rows, totals } = confusion(cell);
  const table = dialog.querySelector("table");
  dialog.querySelector("h3").textContent = `Worker ${cell.parentNode.cells[0].textContent}`;
  table.replaceChildren();
  const head = add(table, "tr");
  for (const name of ["answered →", ...names, "answers"]) {
    add(head, "th", { textContent: name, title: name });
  }
  rows.forEach((row, r) => {
    const line = add(table, "tr");
    add(line, "th", { textContent: names[r], title: names[r] });
    for (const percent of row) {
      const { style } = add(line, "td", { textContent: percent % NO_DATA ? `${percent}%` : "" });
      style.background = shade(percent);
      if (percent > 65) style.color = "white";
    }
    add(line, "td", { textContent: totals[r].toLocaleString("en"), className: "note" });
  });
  dialog.showModal();
}

// Only the rows in view are in the document, so thousands cost no more to show than ten.
function enliven(box) {
  const body = box.querySelector("tbody");
  const heads = [...box.querySelectorAll("th")];
  const size = Number(box.dataset.size);
  const rows = [...body.rows].map((element) => ({
    element,
    words: [...element.querySelectorAll("td:not(.n)")].map((c) => c.textContent).join("\n").toLowerCase(),
  }));
  let query = "";
  let start = 0;

  const pager = add(box, "div", { className: "pager", hidden: rows.length <= size });
  const status = add(pager, "span", { role: "status" });
  const back = add(pager, "button", { textContent: "Previous", onclick: () => show(start - size) });
  const next = add(pager, "button", { textContent: "Next", onclick: () => show(start + size) });

  function show(first) {
    start = first;
    const found = rows.filter((row) => row.words.includes(query));
    // Worker 12 comes before workers 112 and 120.
    const exact = (row) => row.words.startsWith(`${query}\n`);
    found.sort((a, b) => exact(b) - exact(a));
    const page = found.slice(start, start + size);
    body.replaceChildren(...page.map((row) => row.element));
    body.querySelectorAll("[data-cells]:empty").forEach(drawPicture);
    const [from, to, total] = [start + 1, start + page.length, found.length].map((n) => n.toLocaleString("en"));
    status.textContent = found.length ? `${from}–${to} of ${total}` : "Nothing matches";
    back.disabled = start === 0;
    next.disabled = start + size >= found.length;
  }

  function sort(head, column) {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const numeric = head.classList.contains("n");
    heads.forEach((other) => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    for (const row of rows) {
      const cell = row.element.cells[column];
      row.key = numeric ? Number(cell.dataset.value) : cell.textContent;
      row.blank = numeric ? Number.isNaN(row.key) : row.key === "";
    }
    const compare = numeric ? (a, b) => a - b : naturally;
    rows.sort((a, b) => a.blank - b.blank || sign * compare(a.key, b.key));
    show(0);
  }

  heads.forEach((head, column) => {
    if (head.classList.contains("fixed")) return;
    const textContent = head.textContent;
    head.replaceChildren();
    add(head, "button", { textContent, onclick: () => sort(head, column) });
  });
  if (box.dataset.search && rows.length > size) {
    const hint = box.dataset.search;
    const input = add(box, "input", { type: "search", placeholder: hint, ariaLabel: hint });
    input.oninput = () => {
      query = input.value.trim().toLowerCase();
      show(0);
    };
    box.prepend(input);
  }
  show(0);
  box.classList.add("ready");
}

document.querySelectorAll(".table").forEach(enliven);
dialog.onclick = (event) => event.target === dialog && dialog.close();
