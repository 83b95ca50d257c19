const MOST_IN_MENU = 5000;

async function unpack(section) {
  const packed = new Blob([bytes(section.dataset.items)]).stream();
  const columns = await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
  if (columns.outcome) return columns;
  const shown = [...(section.closest(".question")?.querySelectorAll(".preview") ?? [])];
  const previews = new Map(shown.map((one) => [new WrittenRow(one.closest("tr")).name, one]));
  return new Packed({ ...columns, previews }, questionOf(section));
}

// A row for each item with a place among `places` in the packed columns, in their order.
function packedRows(data, box, places) {
  const heads = [...box.querySelectorAll("th")].map(({ dataset, classList }) => ({
    names: dataset.columns.split(" ").filter(Boolean),
    className: [...classList].filter((name) => name !== "fixed").join(" "),
  }));
  const byItem = new Map();
  for (const row of places) (byItem.get(data.owner[row]) ?? byItem.set(data.owner[row], []).get(data.owner[row])).push(row);
  return [...byItem.values()].map((rows) => new (data.token ? SentenceRow : ItemRow)(data, heads, rows));
}

// The look-up's view may have the `items` that a link names, a `worker`, and a class that is a `label`
// or was `given`.
function openLookup(section, data) {
  const box = section.querySelector(".table");
  const rows = data.outcome ? data.outcome.map((_, at) => new VoteRow(data, at)) : packedRows(data, box, data.owner.keys());
  const few = (names) => (names.length > MOST_IN_MENU ? [] : [...names].sort(naturally));
  const menus = [];
  if (data.named) menus.push({ title: "Any worker", groups: [{ key: "worker", names: few(data.workers) }] });
  if (data.labels && data.classes.length) {
    const names = few(data.classes);
    menus.push({ title: "Any class", groups: [{ key: "label", prefix: "Labelled ", names }, { key: "given", prefix: "Answered ", names }] });
  }

  function narrow(all, view) {
    const named = new Set(view.items?.map(([name]) => name));
    const isNamed = (row) => (row.pair ?? [row.name]).some((name) => named.has(name));
    return all.filter((row) => (!view.items || isNamed(row)) && row.isIn(view));
  }

  function describe(found, { worker, items }) {
    const held = "partial" in section.dataset ? " that this page holds" : "";
    if (worker === undefined) return items?.length > 1 ? `${held}, for the ${whole(items.length)} cited` : "";
    const differing = whole(found.filter((row) => row.differsFor(worker)).length);
    const how = data.outcome ? `; ${differing} against the ranking` : data.labels ? `; ${differing} unlike the label` : "";
    return ` by ${cut(worker)}${held}${how}`;
  }

  const nothing = "partial" in section.dataset ? "Not among those that this page holds" : undefined;
  return { section, ...enliven(box, rows, { alwaysSearch: true, nothing, menus, narrow, describe }) };
}

// A jump to the look-up is a step in the browser's history. Going back first gives the look-ups their
// earlier heights, so that the browser returns to the very line that was left.
function lookUp(question, view) {
  const lookup = lookups.get(question);
  const views = () => ({ views: [...lookups].map(([name, one]) => [name, one.view()]) });
  try {
    history.replaceState(views(), "");
    history.pushState(null, "", `#${lookup.section.id}`);
    lookup.setView(view);
    history.replaceState(views(), "");
  } catch {
    lookup.setView(view); // A mail program's preview may have no history to write to.
  }
  lookup.section.closest("details")?.setAttribute("open", "");
  lookup.section.scrollIntoView();
}

addEventListener("popstate", ({ state }) => state?.views.forEach(([name, view]) => lookups.get(name)?.setView(view)));
addEventListener("click", (event) => {
  const link = event.target.closest?.("a[data-show]");
  if (!link || !lookups.has(questionOf(link))) return;
  event.preventDefault();
  lookUp(questionOf(link), JSON.parse(link.dataset.show));
});
