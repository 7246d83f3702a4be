// Connects keys and buttons to the labels, the list and the stage.

import { byId } from "./api.js";
import { enableDrawing } from "./drawing.js";
import * as labels from "./labels.js";
import * as list from "./list.js";
import { Stage } from "./stage.js";

const POLL_MS = 2000;
const READ_AHEAD = 8;
const KEYS = {
  y: "yes", n: "no", x: "clear", Delete: "clear", u: "undo", m: "marks",
  ArrowLeft: "previous", ArrowRight: "next", ",": "earlier", ".": "later",
};
const MAY_REPEAT = ["previous", "next", "earlier", "later"];

let stage;
let current = null;
let queue = Promise.resolve();

function complain(error) {
  byId("problem").textContent = error?.message ?? "";
  byId("problem").hidden = !error;
}

// Actions run in the order of their keys. After one fails, those typed ahead of it are dropped,
// as they were meant for the items that would have followed.
let failures = 0;
function enqueue(action) {
  const before = failures;
  queue = queue.then(async () => {
    if (failures !== before) return;
    complain(null);
    try {
      await action();
    } catch (error) {
      failures += 1;
      await labels.refresh().catch(() => {});
      complain(error);
      render();
    }
  });
}

// The page changes only once the server has confirmed, so what looks done is on disk.
async function saving(work) {
  byId("status").textContent = "Saving…";
  try {
    const result = await work;
    byId("status").textContent = "Saved";
    return result;
  } catch (error) {
    byId("status").textContent = "Not saved";
    throw new Error(`Not saved. ${error.message}`);
  }
}

function render() {
  const events = [...labels.items.values()].filter((item) => item.kind === "event");
  const judged = events.filter(({ key }) => labels.labelOf(key).real !== null);
  const counts = [judged, events].map(({ length }) => length.toLocaleString());
  byId("progress").textContent = `${counts.join(" of ")} events judged`;
  byId("title").textContent = current?.title ?? "Nothing to judge";
  byId("notes").textContent = labels.notes.join(" ");
  list.showVerdict(byId("verdict"), current?.key);
  list.render(current);
  const erased = labels.erased().length;
  byId("erased").hidden = !erased;
  byId("erased").firstChild.textContent =
    `Verdicts that events.csv no longer has: ${erased}. A spreadsheet may have saved an older copy.`;
  for (const button of byId("bar").querySelectorAll("button")) {
    button.disabled = button.dataset.action === "undo" ? !labels.canUndo() : !current;
  }
}

function open(item) {
  current = item ?? null;
  history.replaceState(null, "", `#${encodeURIComponent(current?.key ?? "")}`);
  list.select(current);
  render();
  const at = list.shown.indexOf(current);
  stage.show(current, list.shown.slice(at + 1, at + 1 + READ_AHEAD));
}

const neighbour = (step) => list.shown[list.shown.indexOf(current) + step];
const firstOpen = () => list.shown.find(({ key }) => labels.labelOf(key).real === null);

function linked() {
  const item = labels.items.get(decodeURIComponent(location.hash.slice(1)));
  return item && list.exists(item) ? item : null;
}

async function judge(real) {
  if (!current) return;
  const drawn = current.kind === "drawn";
  const verdict = drawn ? real || null : real;
  const next = neighbour(1);
  await saving(labels.judge([[current.key, verdict]]));
  if (drawn) stage.redraw();
  if (drawn && !verdict) open(next ?? neighbour(-1));
  else open(verdict === null ? current : (next ?? current));
}

async function undo() {
  const item = labels.canUndo() && labels.items.get(await saving(labels.undo()));
  if (!item) return;
  if (item.kind === "drawn") stage.redraw();
  if (list.exists(item)) return open(item);
  list.select(current);
  if (item === current) open(list.shown[0]);
  else render();
}

async function settleErased(verdictOf) {
  await saving(labels.judge(labels.erased().map(([key, label]) => [key, verdictOf(label)])));
  open(current);
}

async function draw({ source, position }, corners) {
  await saving(labels.draw(source, position, corners));
  list.select(current);
  render();
  stage.redraw();
}

const ACTIONS = {
  yes: () => judge(true),
  no: () => judge(false),
  clear: () => judge(null),
  undo,
  restore: () => settleErased((label) => label.erased),
  dismiss: () => settleErased(() => null),
  previous: () => open(neighbour(-1) ?? current),
  next: () => open(neighbour(1) ?? current),
  earlier: () => stage.step(-1),
  later: () => stage.step(1),
  marks: () => byId("marks").click(),
};

function onKey(event) {
  const control = event.ctrlKey || event.metaKey;
  const plain = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const action = control ? event.key === "z" && "undo" : !event.altKey && plain;
  if (event.target.id === "search") return event.key === "Enter" && event.target.blur();
  if (!action || (event.target.id === "position" && event.key.startsWith("Arrow"))) return;
  event.preventDefault();
  if (!event.repeat || MAY_REPEAT.includes(action)) enqueue(ACTIONS[action]);
}

// Shows what other tabs and spreadsheets have changed.
let pollFailed = false;
async function poll() {
  try {
    if (!document.hidden && (await labels.refresh())) {
      list.select(current);
      render();
    }
    if (pollFailed) complain(null);
    pollFailed = false;
  } catch (error) {
    if (byId("problem").hidden) complain(error);
    pollFailed = true;
  }
  setTimeout(() => (queue = queue.then(poll)), POLL_MS);
}

async function start() {
  await labels.load();
  stage = new Stage(complain);
  list.restoreFilters();
  await poll();
  list.select();
  open(linked() ?? firstOpen() ?? list.shown[0]);

  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => {
    const item = linked();
    if (item) enqueue(() => open(item));
  });
  addEventListener("click", ({ target }) => {
    const action = target.closest("[data-action]")?.dataset.action;
    if (action) enqueue(ACTIONS[action]);
  });
  byId("filters").addEventListener("input", () =>
    enqueue(() => {
      list.select();
      open(list.shown[0]);
    }),
  );
  enableDrawing(
    (corners) => {
      const frame = stage.seen;
      enqueue(() => draw(frame, corners));
    },
    (centre) => stage.scrub(stage.seen.position, stage.seen.source, centre),
  );
}

start().catch(complain);
