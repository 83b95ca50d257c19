// Rows that are drawn from the columns that lookup.py packs. A heading's columns in the CSV file say
// what its cells hold, so one row serves any list.
const NO_TICK = "(none)";
const MOST_IN_TALLY = 8;

function shownNumber(text) {
  const digits = Math.abs(text) >= 0.1 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 };
  return text === "" ? "–" : Number(text).toLocaleString("en", digits);
}

function shownPercent(share) {
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

// A label with several ticks may break after each.
function addName(parent, tag, name, className = "") {
  const element = add(parent, tag, { className });
  (cut(name) || NO_TICK).split(/(?<=\|)/).forEach((part, k) => element.append(...(k ? [document.createElement("wbr")] : []), part));
  return element;
}

// The labels of the items, or of the tokens of the sentences, and the answers to each.
class Packed {
  constructor(columns, question) {
    Object.assign(this, columns, { question, trusted: new Set(columns.trusted) });
    const starts = (sizes) => sizes.reduce((sums, size) => (sums.push(sums.at(-1) + size), sums), [0]);
    this.firstRow = starts(this.rows);
    this.firstAnswer = starts(this.counts);
    this.owner = this.rows.flatMap((size, item) => Array(size).fill(item));
    this.ticks = this.answers.map((answer) => this.classesIn(answer));
  }

  classesIn(text) {
    return this.sets ? (text || NO_TICK).split("|") : [text];
  }

  labelOf(row) {
    return this.labels ? this.labels[this.label[row]] : this.label[row];
  }

  // Each answer to the row, or each of one worker's.
  said(row, only) {
    const said = [];
    for (let at = this.firstAnswer[row]; at < this.firstAnswer[row + 1]; at++) {
      const worker = this.workers[this.worker[at]];
      if (only === undefined || worker === only) said.push({ worker, answer: this.answers[this.answer[at]], ticks: this.ticks[this.answer[at]] });
    }
    return said;
  }

  differs(row, { answer, ticks }) {
    const label = this.labelOf(row);
    return Boolean(this.labels) && (this.sets && !this.allTrue ? !ticks.includes(label) : answer !== label && answer !== (label || NO_TICK));
  }

  // Each answer, or each tick, with the workers who gave it: the commonest first, or the lowest number.
  groups(said, byClass) {
    const groups = new Map();
    for (const { worker, answer, ticks } of said) {
      for (const name of byClass ? ticks : [answer]) (groups.get(name) ?? groups.set(name, []).get(name)).push(worker);
    }
    const weight = (workers) => (this.shares ? parseFloat(workers[0]) : workers.length);
    return [...groups].sort(this.labels ? (a, b) => weight(b[1]) - weight(a[1]) || (a[0] < b[0] ? -1 : 1) : (a, b) => a[0] - b[0]);
  }

  // The groups of the trusted workers and of the others, or of everyone.
  tallies(row) {
    const said = this.said(row);
    if (!this.trusted.size) return [["", this.groups(said, this.sets)]];
    const among = (trusted) => this.groups(said.filter(({ worker }) => this.trusted.has(worker) === trusted), this.sets);
    return [["trusted", among(true)], ["others", among(false)]].filter(([, groups]) => groups.length);
  }

  amount(workers) {
    return this.shares ? workers[0] : `×${workers.length}`;
  }

  // A column of the CSV file.
  field(name, row, answer) {
    const tally = (groups) => groups.map(([given, workers]) => `${given} ${this.amount(workers)}`).join(", ");
    switch (name) {
      case "item": return this.ids[this.owner[row]];
      case "position": return String(row - this.firstRow[this.owner[row]]);
      case "label": return this.labelOf(row);
      case "confidence": return String(this.confidence[row] / 1000);
      case "token": case "lower": case "upper": return this[name][row];
      case "content_label": return this.contents[this.content[row]];
      case "content_confidence": return String(this.contentConfidence[row] / 1000);
      case "answers": return this.tallies(row).map(([whose, groups]) => (whose && `${whose}: `) + tally(groups)).join("; ");
      case "worker": case "share": return answer?.worker ?? "";
      case "answer": return answer?.answer ?? "";
      default: return this.numbers[name]?.[row] ?? "";
    }
  }

  addWorker(parent, worker) {
    add(parent, "bdi", { textContent: cut(worker), className: this.trusted.has(worker) ? "trusted" : "" });
  }
}

// An item in a list with these `heads`. `rows` are its places in the packed columns: one, or those of
// a sentence's tokens that the list is about.
class ItemRow {
  constructor(data, heads, rows) {
    Object.assign(this, { data, heads, rows, name: data.field("item", rows[0]) });
  }

  // The id, the tokens, and the classes of the labels and the answers.
  get words() {
    const { data } = this;
    const of = (row) => [data.token?.[row] ?? "", ...(data.labels ? [data.labelOf(row), ...data.said(row).flatMap(({ ticks }) => ticks)] : [])];
    return (this.text ??= [...new Set([this.name, ...this.all().flatMap(of)])].join("\n").toLowerCase());
  }

  all() {
    return this.rows;
  }

  isIn({ worker, given, label }) {
    const { data } = this;
    return this.rows.some(
      (row) =>
        (label === undefined || data.classesIn(data.labelOf(row)).includes(label)) &&
        ((worker ?? given) === undefined || data.said(row, worker).some(({ ticks }) => given === undefined || ticks.includes(given))),
    );
  }

  differsFor(worker) {
    return this.rows.some((row) => this.data.said(row, worker).some((answer) => this.data.differs(row, answer)));
  }

  values(column) {
    return this.heads[column].names.map((name) => this.data.field(name, this.rows[0]));
  }

  records(columns, { worker }) {
    const names = columns.flatMap((column) => this.heads[column].names);
    return this.rows.flatMap((row) => {
      const said = names.includes("answer") ? this.data.said(row, worker) : [];
      return (said.length ? said : [undefined]).map((answer) => names.map((name) => this.data.field(name, row, answer)));
    });
  }

  element(view) {
    const tr = document.createElement("tr");
    this.heads.forEach(({ names, className }, column) => this.fill(add(tr, "td", { className }), names, this.values(column), view));
    return tr;
  }

  fill(cell, names, values, view) {
    if (names[0] === "item") {
      cell.textContent = cut(this.name);
      if (this.heads.at(-1).names.includes("answer")) return;
      cell.classList.add("id");
      linkCell(cell, this.data.question, { items: [[this.name]] });
    } else if (names[0] === "answers") this.addTallies(cell);
    else if (names.includes("answer")) this.addAnswers(cell, view);
    else if (names[0]?.endsWith("confidence")) cell.textContent = shownPercent(Number(values[0]));
    else if (cell.classList.contains("n")) cell.textContent = values.map(shownNumber).join(" to ");
    else if (names[0]?.endsWith("label")) addName(cell, "span", values[0]);
  }

  addTallies(cell, row = this.rows[0]) {
    const { data } = this;
    for (const [whose, groups] of data.tallies(row)) {
      const line = add(cell, "div", { className: "tally" });
      if (whose) add(line, "small", { textContent: `${whose} ` });
      for (const [given, workers] of groups.slice(0, MOST_IN_TALLY)) {
        const answer = add(line, "span", { className: "answer" });
        addName(answer, "bdi", given);
        if (data.shares || workers.length > 1) add(answer, "small", { textContent: ` ${data.amount(workers)}` });
        line.append(" ");
      }
      if (groups.length > MOST_IN_TALLY) line.append("…");
    }
    if (!data.counts[row]) add(cell, "span", { textContent: "no answer", className: "tag" });
    else if (data.sets) add(cell.lastChild, "small", { textContent: ` of ${data.counts[row]}` });
  }

  addAnswers(cell, { worker }) {
    const { data } = this;
    const [row] = this.rows;
    if (data.previews.has(this.name)) cell.append(data.previews.get(this.name).cloneNode(true));
    if (worker !== undefined) {
      for (const answer of data.said(row, worker)) {
        const line = add(cell, "div", { className: "chosen" });
        addName(line, "bdi", answer.answer, `answer${data.differs(row, answer) ? " differs" : ""}`);
        line.append(" by ");
        data.addWorker(line, worker);
      }
      this.addTallies(cell);
    } else if (!data.counts[row]) this.addTallies(cell);
    else {
      for (const [answer, workers] of data.groups(data.said(row), data.allTrue)) {
        const line = add(cell, "div");
        addName(line, "bdi", answer, "answer");
        // Votes with no worker have an empty name, and are counted.
        const names = workers[0] ? workers : [data.amount(workers)];
        if (names.length > 1) line.append(` ${data.amount(workers)}:`);
        names.sort((a, b) => data.trusted.has(b) - data.trusted.has(a)).forEach((name, k) => {
          line.append(k ? ", " : " ");
          data.addWorker(line, name);
        });
      }
    }
    if (data.content) {
      const line = add(cell, "div", { textContent: "The content alone says ", className: "alone" });
      addName(line, "bdi", data.field("content_label", row));
    }
  }
}

// A sentence is shown once, with its entities, and then a line for each worker.
class SentenceRow extends ItemRow {
  all() {
    const { owner, firstRow } = this.data;
    const item = owner[this.rows[0]];
    return Array.from({ length: firstRow[item + 1] - firstRow[item] }, (_, k) => firstRow[item] + k);
  }

  values(column) {
    const { data } = this;
    if (this.heads[column].names[0] !== "confidence") return super.values(column);
    return [String(this.rows.reduce((least, row) => Math.min(least, data.confidence[row]), 1000) / 1000)];
  }

  // Each entity's type and rows, by conlleval's rules. Where tags mark no spans, each token is one.
  entities(tags) {
    const found = [];
    const rows = this.all();
    tags.forEach((tag, k) => {
      if (tag === "O" || tag === undefined) return;
      const type = this.data.spans ? tag.slice(2) : tag;
      const last = found.at(-1);
      const goesOn = this.data.spans && last?.type === type && last.rows.at(-1) === rows[k] - 1 && !"BSU".includes(tag[0]) && !"ESLU".includes(tags[k - 1][0]);
      if (goesOn) last.rows.push(rows[k]);
      else found.push({ type, rows: [rows[k]] });
    });
    return found.map((one) => ({ ...one, key: `${one.rows} ${one.type}` }));
  }

  labelled() {
    return this.entities(this.all().map((row) => this.data.labelOf(row)));
  }

  addTokens(parent, rows, marked = new Set()) {
    rows.forEach((row, k) => {
      if (k) parent.append(" ");
      const textContent = cut(this.data.token[row]);
      if (marked.has(row)) add(parent, "mark", { textContent });
      else parent.append(textContent);
    });
  }

  addEntity(parent, { type, rows }, className, marked) {
    const span = add(parent, "span", { className });
    this.addTokens(span, rows, marked);
    add(span, "small", { textContent: `\u00a0${cut(type)}` });
  }

  // The tokens that the list is about. In the look-up, they are the cited or else the doubtful.
  marked({ items = [] }) {
    if (!this.heads.at(-1).names.includes("answer")) return new Set(this.rows);
    const cited = items.flatMap(([name, position]) => (name === this.name && position !== undefined ? [this.rows[position]] : []));
    return new Set(cited.length ? cited : this.rows.filter((row) => this.data.confidence[row] < 1000 * this.data.doubtful));
  }

  fill(cell, names, values, view) {
    const { data } = this;
    if (names[0] === "position") {
      const [marked, entities] = [this.marked(view), this.labelled()];
      cell.classList.add("sentence");
      for (const row of this.all()) {
        const entity = entities.find(({ rows }) => rows.includes(row));
        if (!entity) this.addTokens(cell, [row], marked);
        else if (entity.rows[0] === row) this.addEntity(cell, entity, "entity", marked);
        else continue;
        cell.append(" ");
      }
    } else if (names[0] === "content_label") this.addContent(cell);
    else if (names[0] === "answers" || names.includes("answer")) {
      for (const { worker, tags } of this.annotations()) {
        const line = add(cell, "div", { className: worker === view.worker ? "marks chosen" : "marks" });
        data.addWorker(line, worker);
        this.addMarks(line, tags);
      }
      if (!data.counts[this.rows[0]]) this.addTallies(cell);
      if (data.content && names.includes("answer")) this.addContent(cell);
    } else super.fill(cell, names, values, view);
  }

  // Each worker's tags. A worker who tagged the sentence twice has two lines.
  annotations() {
    const found = new Map();
    this.all().forEach((row, position) => {
      const seen = new Map();
      for (const { worker, answer } of this.data.said(row)) {
        const key = `${seen.set(worker, (seen.get(worker) ?? 0) + 1).get(worker)} ${worker}`;
        (found.get(key) ?? found.set(key, { worker, tags: [] }).get(key)).tags[position] = answer;
      }
    });
    return found.values();
  }

  addContent(cell) {
    const line = add(cell, "div", { textContent: "The content alone", className: "marks alone" });
    this.addMarks(line, this.all().map((row) => this.data.field("content_label", row)));
  }

  // All the entities; or, where every token has a tag, those that differ from the labels.
  addMarks(line, tags) {
    const { spans } = this.data;
    const rows = this.all();
    const labelled = new Set(this.labelled().map(({ key }) => key));
    const differing = () => tags.flatMap((type, k) => (type === this.data.labelOf(rows[k]) ? [] : [{ type, rows: [rows[k]] }]));
    const shown = spans ? this.entities(tags) : differing();
    for (const entity of shown) {
      line.append(" ");
      this.addEntity(line, entity, labelled.has(entity.key) ? "entity" : "entity differs");
    }
    if (!shown.length) line.append(spans ? " no entity" : " the same tags");
  }
}

// One vote on a pair.
class VoteRow {
  constructor(data, at) {
    const [left, right] = [data.left[at], data.right[at]];
    const lead = data.outcome[at] - 0.5;
    const winner = lead ? data.ids[lead > 0 ? left : right] : "tie";
    Object.assign(this, { pair: [data.ids[left], data.ids[right]], worker: data.workers[data.worker[at]], name: data.ids[left] });
    this.cells = [...this.pair, winner, ...(data.named ? [this.worker] : [])];
    this.upset = lead * (data.rank[left] - data.rank[right]) > 0;
  }

  get words() {
    return this.cells.join("\n").toLowerCase();
  }

  isIn({ worker }) {
    return worker === undefined || worker === this.worker;
  }

  differsFor() {
    return this.upset;
  }

  values(column) {
    return [this.cells[column]];
  }

  records() {
    return [this.cells];
  }

  element() {
    const tr = document.createElement("tr");
    this.cells.forEach((text, column) => addName(add(tr, "td"), "bdi", text, column === 2 && this.upset ? "answer differs" : ""));
    return tr;
  }
}
