const MOST_CHARACTERS = 200;

// Names reach the page only through textContent, so none is ever read as markup.
// Listeners are added, never assigned: an assigned one cancels its event by returning false.
function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addButton(parent, properties, action) {
  const button = add(parent, "button", { type: "button", ...properties });
  button.addEventListener("click", action);
  return button;
}

function cut(text) {
  return text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text;
}

function whole(number) {
  return number.toLocaleString("en");
}

// What comes before the ids of the question that an element belongs to.
function questionOf(element) {
  return element.closest(".question")?.dataset.name ?? "";
}

{% for name in ("csv.js", "lists.js", "pictures.js", "packed.js", "lookup.js") %}
{% include name %}


{% endfor %}
const dialogs = new Map([...document.querySelectorAll("dialog")].map((one) => [questionOf(one), one]));
const packed = new Map();
const lookups = new Map();
// Where a browser cannot unpack the answers, the written rows still work.
if (window.DecompressionStream) {
  for (const section of document.querySelectorAll("[data-items]")) {
    packed.set(questionOf(section), await unpack(section));
    lookups.set(questionOf(section), openLookup(section, packed.get(questionOf(section))));
  }
}
for (const box of document.querySelectorAll("section:not([data-items]) .table")) {
  const data = packed.get(questionOf(box));
  const more = data?.lists?.[box.dataset.name];
  const written = more && data.token ? [] : [...box.querySelector("tbody").rows].map((element) => new WrittenRow(element));
  const list = enliven(box, written.concat(more ? packedRows(data, box, more) : []));
  addEventListener("beforeprint", list.print);
  addEventListener("afterprint", list.show);
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((one) => (one.open = true)));
