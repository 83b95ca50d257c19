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

{% include "csv.js" %}


{% include "lists.js" %}


{% if has_lookup %}
{% include "pictures.js" %}


{% include "lookup.js" %}


const lookups = new Map();
for (const section of document.querySelectorAll("[data-items]")) {
  lookups.set(section.closest(".question"), openLookup(section));
}
{% endif %}
for (const box of document.querySelectorAll("section:not([data-items]) .table")) {
  const rows = [...box.querySelector("tbody").rows].map((element) => new WrittenRow(element));
  const list = enliven(box, rows);
  addEventListener("beforeprint", list.showAll);
  addEventListener("afterprint", list.showPage);
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((one) => (one.open = true)));
