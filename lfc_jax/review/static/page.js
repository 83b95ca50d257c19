// Shows the server's state, and sends it answers. The files on its disk are the only record.
"use strict";

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const settings = JSON.parse(byId("widget-settings").textContent);
const widget = WIDGETS[settings.name](settings, (answer) => act("answer", { answer }));
const PURPOSES = {
  audit: "These items were drawn at random, and the crowd's answers are hidden. Your answers measure its labels, and change none.",
  doubtful: "The least certain labels come first. Your answers replace those labels.",
};
const STOPPED = "The review has stopped. Run lfc review again and open its new link, to go on from the last saved answer.";
const number = (n) => n.toLocaleString("en");
const address = (path) => path + location.search;

let state = null;
let busy = false;
let upcoming = null;

function tell(text) {
  byId("message").textContent = text;
  byId("message").hidden = !text;
}

// While a request is under way no key counts, so no answer goes to an item that was not seen.
async function load(path, sent) {
  if (busy) return;
  main.ariaBusy = busy = true;
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  try {
    const options = sent && { ...post, body: JSON.stringify(sent) };
    const response = await fetch(address(path), options).catch(() => null);
    if (!response?.ok) return tell(response ? await response.text() : STOPPED);
    const reply = await response.json();
    const content = reply.state.card && (await contentOf(reply.state.card));
    state = reply.state;
    tell(reply.conflict);
    render(content);
  } finally {
    main.ariaBusy = busy = false;
  }
}

function act(action, more = {}) {
  if (state?.card || "item" in more) load(`${state.queue}/${action}`, { item: state.card?.code, ...more });
}

function undo() {
  if (state?.undo) act("undo", { item: state.undo.code });
}

function imageOf(code) {
  return make("img", { src: address(`images/${code}`), alt: "The item's image" });
}

async function contentOf(card) {
  if (card.text !== null) {
    if (!card.text.trim()) return make("p", { className: "note" }, "This item's text is empty.");
    return make("p", { className: "text", dir: "auto", tabIndex: 0 }, card.text);
  }
  if (!card.has_image) {
    return make("p", { className: "note" }, "To see each item's text or image here, give lfc review --features.");
  }
  const image = upcoming?.code === card.code ? upcoming.image : imageOf(card.code);
  upcoming = card.following === null ? null : { code: card.following, image: imageOf(card.following) };
  try {
    await image.decode();
    return image;
  } catch {
    return make("p", { className: "aside" }, "This item's image cannot be read.");
  }
}

function render(content) {
  const { queue, tallies, card } = state;
  const tally = tallies[queue];
  if (location.hash !== `#${queue}`) history.replaceState(null, "", `#${queue}`);
  for (const button of document.querySelectorAll("[data-queue]")) {
    const { answered, skipped, total } = tallies[button.dataset.queue];
    button.ariaPressed = button.dataset.queue === queue;
    button.lastChild.textContent =
      `${number(answered)} of ${number(total)}` + (skipped ? `, ${number(skipped)} skipped` : "");
  }
  Object.assign(byId("progress"), { max: tally.total || 1, value: tally.answered + tally.skipped });
  byId("work").hidden = byId("side").hidden = false;
  byId("card").hidden = byId("skip").hidden = !card;
  byId("done").hidden = Boolean(card);
  if (card) renderCard(card, content);
  else renderDone(tally);
  byId("undo").disabled = !state.undo;
  byId("last").textContent = state.undo ? `Last: ${state.undo.what}` : "";
  byId("purpose").replaceChildren(`${PURPOSES[queue]} They are saved in `, make("code", {}, tally.file), ".");
  byId("panels").replaceChildren(...state.panels.flatMap(panelOf));
  byId("figures-note").textContent = state.note;
  byId("next").hidden = !state.commands.length;
  byId("commands").replaceChildren(
    ...state.commands.flatMap(({ purpose, line }) => [make("p", {}, `${purpose}:`), make("pre", {}, line)]),
  );
  byId("work").focus({ preventScroll: true });
  if (byId("work").getBoundingClientRect().top < 0) byId("work").scrollIntoView();
}

function renderCard(card, content) {
  const { verdict = "", said = [], note = "", hint = null } = card.opinions ?? {};
  byId("name").textContent = card.name;
  byId("content").replaceChildren(content);
  byId("card-note").textContent = card.note;
  byId("opinions").hidden = !card.opinions;
  byId("verdict").textContent = verdict;
  byId("said-note").textContent = note;
  byId("said").replaceChildren(
    ...said.map(({ answer, votes, workers }) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, make("bdi", {}, answer)),
        make("td", { className: "votes" }, votes),
        make("td", {}, ...workers.flatMap((worker, k) => [k ? ", " : "", make("bdi", {}, worker)])),
      ),
    ),
  );
  widget.show(hint, byId("content"), card.setting);
}

function renderDone({ answered, skipped, total }) {
  const [title, text] = byId("done").children;
  title.textContent = total ? "This queue is done" : "This queue is empty";
  text.textContent = total
    ? `You answered ${number(answered)} of ${number(total)}, and skipped ${number(skipped)}.`
    : "No item is waiting here.";
  byId("revisit").hidden = !skipped;
}

function panelOf({ title, figures, note }) {
  return [make("h2", {}, title), ...figures.map(figureOf), make("p", { className: "note" }, note)];
}

function figureOf({ name, estimate, interval, bar }) {
  const track = make("div", { className: "track", hidden: !bar.length });
  ["--lower", "--estimate", "--upper"].forEach((end, k) => track.style.setProperty(end, bar[k] ?? 0));
  const parts = [make("bdi", {}, name), make("b", {}, estimate), make("span", { className: "note" }, interval)];
  return make("div", { className: "figure" }, ...parts, track);
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("textarea, input:not([type=checkbox])")) {
    if (key === "escape") byId("work").focus();
    if (key.length > 1 || !target.dataset.passes?.includes(key)) return;
  }
  // A key that is held down would answer item after item.
  if (event.repeat && key === "enter") event.preventDefault();
  if (busy || event.repeat || (key === "enter" && target.matches("button"))) return;
  if (key === "u") undo();
  else if (key === "s") act("skip");
  else if (!state?.card || !widget.press(key)) return;
  event.preventDefault();
});

// The second click of a double click would answer the next item.
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest("#card button, #skip")) event.stopPropagation();
}
main.addEventListener("click", ignoreSecondClick, { capture: true });

byId("widget").append(widget.element);
byId("skip").onclick = () => act("skip");
byId("undo").onclick = undo;
byId("revisit").onclick = () => load(`${state.queue}/revisit`, {});
for (const button of document.querySelectorAll("[data-queue]")) {
  button.onclick = () => load(button.dataset.queue);
}
load(location.hash === "#doubtful" ? "doubtful" : "audit");
