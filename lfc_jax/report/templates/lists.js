const naturally = new Intl.Collator(undefined, { numeric: true }).compare;
const MOST_PRINTED = 100;
const LEAST_OF_ONE_WORKER = 10;

// A list's row has a `name` and `words` to search, `values` for each cell, `records` to save, and an
// `element`. This one is written in the page.
class WrittenRow {
  constructor(tr) {
    this.tr = tr;
    this.question = tr.dataset.question ?? questionOf(tr);
    this.name = this.values(0)[0];
    const cells = [...tr.querySelectorAll("td:not(.n)")].map((cell) => cell.textContent);
    this.words = [this.name, ...cells].join("\n").toLowerCase();
  }

  values(column) {
    const { dataset, textContent } = this.tr.cells[column];
    if (dataset.value !== undefined) return dataset.value.split(" ");
    return dataset.text ? [JSON.parse(dataset.text)].flat() : [textContent];
  }

  records(columns) {
    return [columns.flatMap((column) => this.values(column))];
  }

  element() {
    this.tr.querySelectorAll("[data-cells]:empty").forEach((cell) => drawPicture(cell, dialogs.get(this.question)));
    for (const cell of this.tr.querySelectorAll(":is(.id, .who, .of-class):not(:has(button))")) {
      const [name] = this.values(cell.cellIndex);
      const kinds = { id: { items: [[name]] }, who: { worker: name }, "of-class": { given: name } };
      linkCell(cell, this.question, kinds[[...cell.classList].find((kind) => kind in kinds)]);
    }
    return this.tr;
  }
}

// Makes a cell's text a button that shows this view in the question's look-up.
function linkCell(cell, question, view) {
  if (!lookups.has(question)) return;
  const { textContent } = cell;
  cell.replaceChildren();
  addButton(cell, { textContent }, () => lookUp(question, view));
}

// Only the rows in view are in the document, so thousands cost no more to show than ten.
// A view is the `query`, the `start` of the page, and whatever else `narrow` picks rows by. Each of
// the `menus` sets a part of it, and `describe` says what the rows that were found have in common.
function enliven(box, rows, { alwaysSearch = false, nothing = "Nothing matches", menus = [], narrow = (all) => all, describe = () => "" } = {}) {
  const body = box.querySelector("tbody");
  const scroll = box.querySelector(".scroll");
  const heads = [...box.querySelectorAll("th")];
  const hint = box.dataset.search;
  const size = () => Math.max(Number(box.dataset.size), view.worker === undefined ? 0 : LEAST_OF_ONE_WORKER);
  let view = {};
  let found = rows;
  let about = "";

  const tools = add(box, "div", { className: "tools", hidden: !hint || (rows.length <= size() && !alwaysSearch) });
  const input = add(tools, "input", { type: "search", placeholder: hint, ariaLabel: hint });
  box.prepend(tools);
  input.addEventListener("input", () => change({ query: input.value, items: undefined }));
  const setMenus = menus.map((menu) => addMenu(tools, menu, change));
  const pager = add(box, "div", { className: "pager" });
  const status = add(pager, "span", { role: "status" });
  const reset = addButton(pager, { textContent: "Show all" }, () => setView({}));
  const back = addButton(pager, { textContent: "Previous" }, () => turn(-1));
  const next = addButton(pager, { textContent: "Next" }, () => turn(1));
  addButton(tools.hidden ? pager : tools, { textContent: "Save as CSV" }, save);

  function fill(shown) {
    const fragment = new DocumentFragment();
    for (const row of shown) fragment.append(row.element(view));
    body.replaceChildren(fragment);
  }

  function show() {
    const { start = 0 } = view;
    const page = found.slice(start, start + size());
    fill(page);
    const [from, to, total] = [start + 1, start + page.length, found.length].map(whole);
    back.hidden = next.hidden = found.length <= size();
    const place = next.hidden && !about ? "" : `${from === to ? to : `${from}–${to}`} of ${total}`;
    status.textContent = found.length ? place + about : nothing;
    back.disabled = start === 0;
    next.disabled = start + size() >= found.length;
    reset.hidden = Object.keys(view).every((key) => key === "start" || key === "query");
    fit();
  }

  // Long names first get a line of their own on a phone, and then break, until no column is cut off.
  function fit() {
    box.classList.remove("stacked", "tight");
    for (const way of ["stacked", "tight"]) if (scroll.scrollWidth > scroll.clientWidth) box.classList.add(way);
  }

  // The buttons are under the rows, so the new page's first row may lie above the screen.
  function turn(pages) {
    view = { ...view, start: (view.start ?? 0) + pages * size() };
    show();
    if (box.getBoundingClientRect().top < 0) box.scrollIntoView();
  }

  function change(parts) {
    const kept = Object.entries({ ...view, start: undefined, ...parts }).filter(([, value]) => value !== undefined);
    setView(Object.fromEntries(kept));
  }

  function setView(wanted) {
    view = wanted;
    const typed = view.items ? "" : (view.query ?? "").trim();
    const text = view.items?.length === 1 ? view.items[0][0] : (view.query ?? "");
    if (input.value !== text) input.value = text;
    setMenus.forEach((set) => set(view));
    found = narrow(rows, view);
    if (typed) {
      // A name may be copied from a sentence with its quotation marks.
      const bare = typed.match(/^['"“](.+)['"”]$/)?.[1];
      const matching = matches(found, typed);
      found = matching.length || !bare ? matching : matches(found, bare);
    }
    about = describe(found, view);
    show();
  }

  function sort(head, column) {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const numeric = head.classList.contains("n");
    heads.forEach((other) => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    for (const row of rows) {
      const values = row.values(column);
      row.key = numeric ? Number(values[0]) : values.at(-1);
      row.blank = values[0] === "";
    }
    const compare = numeric ? (a, b) => a - b : naturally;
    rows.sort((a, b) => a.blank - b.blank || sign * compare(a.key, b.key));
    change({});
  }

  function save() {
    const columns = heads.flatMap((head, column) => (head.dataset.columns ? [column] : []));
    const names = columns.flatMap((column) => heads[column].dataset.columns.split(" "));
    saveCsv(`${questionOf(box)}${box.dataset.name}`, [names, ...found.flatMap((row) => row.records(columns, view))]);
  }

  // Every written row is printed, and only as many of the others as fill a few sheets.
  function print() {
    const shown = found.filter((row, at) => row instanceof WrittenRow || at < MOST_PRINTED);
    fill(shown);
    status.textContent = shown.length < found.length ? `${whole(shown.length)} of ${whole(found.length)}` : "";
  }

  heads.forEach((head, column) => {
    if (head.classList.contains("fixed")) return;
    const { textContent } = head;
    head.replaceChildren();
    addButton(head, { textContent }, () => sort(head, column));
  });
  box.classList.add("ready");
  show();
  let width = box.clientWidth;
  new ResizeObserver(() => width === (width = box.clientWidth) || requestAnimationFrame(fit)).observe(box);
  return { show, print, setView, view: () => view };
}

// Worker 12 comes before workers 112 and 120, and a whole word before a part of one.
function matches(rows, typed) {
  const query = typed.toLowerCase();
  const found = rows.filter((row) => row.words.includes(query));
  const rank = ({ name, words }) => (name === typed) + words.startsWith(`${query}\n`) + `\n${words}\n`.includes(`\n${query}\n`);
  return found.map((row) => [rank(row), row]).sort((a, b) => b[0] - a[0]).map(([, row]) => row);
}

// A menu has a `title`, and `groups` of `names` that each set one `key` of the view. This gives a
// function that makes the menu show a view.
function addMenu(tools, { title, groups }, change) {
  const select = add(tools, "select", { ariaLabel: title });
  add(select, "option", { textContent: title });
  const cleared = Object.fromEntries(groups.map(({ key }) => [key, undefined]));
  const addOption = (parent, key, name, text) => Object.assign(add(parent, "option", { textContent: cut(text) }), { key, chosen: name });
  for (const { key, names, prefix = "" } of groups) {
    for (const name of names) addOption(select, key, name, prefix + name);
  }
  select.addEventListener("change", () => {
    const { key, chosen } = select.selectedOptions[0];
    change({ ...cleared, items: undefined, ...(key && { [key]: chosen }) });
  });
  return (view) => {
    const { key, prefix = "" } = groups.find((group) => view[group.key] !== undefined) ?? {};
    const own = [...select.options].find((one) => one.key === key && one.chosen === view[key]);
    (own ?? addOption(select, key, view[key], prefix + view[key])).selected = true;
  };
}
