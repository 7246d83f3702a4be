// Filters, sorts and lists the items. Only the rows around the current one are in the page.

import { byId } from "./api.js";
import { items, labelOf, sources } from "./labels.js";

const ROWS_AROUND = 30;
const FILTERS = ["kind", "judged", "order", "search"];
const ORDERS = {
  score: (a, b) => (b.score ?? -1) - (a.score ?? -1),
  weakest: (a, b) => (a.score ?? 1e9) - (b.score ?? 1e9),
  time: () => 0,
  distance: (a, b) => (a.distance ?? 1e9) - (b.distance ?? 1e9),
  frames: (a, b) => b.frames - a.frames,
  name: ({ name: a }, { name: b }) => (a > b) - (a < b),
};
const VERDICTS = { true: "✓ hazard", false: "✗ no hazard", null: "" };

export let shown = [];

export const exists = (item) => item.kind !== "drawn" || labelOf(item.key).real !== null;

export function restoreFilters() {
  for (const id of FILTERS) byId(id).value = sessionStorage.getItem(id) ?? byId(id).value;
}

// The item `kept` stays although its verdict no longer fits, so that it does not vanish unasked.
export function select(kept) {
  const [kind, judged, order, search] = FILTERS.map((id) => byId(id).value);
  for (const id of FILTERS) sessionStorage.setItem(id, byId(id).value);
  const wanted = search.trim().toLowerCase();
  const text = (item) => `${item.title} ${item.details} ${sources[item.source].name}`;
  shown = [...items.values()]
    .filter((item) => exists(item) && (!kind || item.kind === kind))
    .filter((item) => !judged || item === kept || `${labelOf(item.key).real}` === judged)
    .filter((item) => !wanted || text(item).toLowerCase().includes(wanted))
    .sort((a, b) => ORDERS[order](a, b) || a.source - b.source || a.position - b.position);
}

export function showVerdict(element, key) {
  const { real, from } = labelOf(key);
  element.className = `verdict ${real}`;
  element.textContent = VERDICTS[real] + (real !== null && from ? `, from ${from}` : "");
}

function row(item, current) {
  const [entry, link, title, verdict, details] = ["li", "a", "span", "span", "small"].map((tag) =>
    document.createElement(tag),
  );
  link.href = `#${encodeURIComponent(item.key)}`;
  if (item === current) link.setAttribute("aria-current", "true");
  title.textContent = item.title;
  showVerdict(verdict, item.key);
  const source = sources.length > 1 ? ` · ${sources[item.source].name}` : "";
  details.textContent = item.details + source;
  link.append(title, verdict, details);
  entry.append(link);
  return entry;
}

export function render(current) {
  const at = shown.indexOf(current);
  const first = Math.max(0, at - ROWS_AROUND);
  const list = byId("list");
  const rows = shown.slice(first, first + 2 * ROWS_AROUND).map((item) => row(item, current));
  list.replaceChildren(...rows);
  const place = at < 0 ? "" : `${(at + 1).toLocaleString()} of `;
  byId("count").textContent = shown.length
    ? `${place}${shown.length.toLocaleString()} listed`
    : "Nothing fits these filters.";
  const own = rows[at - first];
  const top = own ? own.offsetTop - list.scrollTop : 0;
  if (top < 0 || top > list.clientHeight - 2 * own?.offsetHeight) {
    list.scrollTop = own.offsetTop - list.clientHeight / 2;
  }
}
