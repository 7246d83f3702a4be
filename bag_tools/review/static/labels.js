// The items and their labels, as the server last confirmed them, and this tab's undo history.

import { call } from "./api.js";

const HISTORY = `undo ${location.pathname}`;
const MAX_HISTORY = 1000;

export const items = new Map();
export let sources = [];
export let notes = [];
let labels = new Map();
let stamp = "";

export const labelOf = (key) => labels.get(key) ?? { real: null, from: "", erased: null };
export const erased = () => [...labels].filter(([, label]) => label.erased !== null);

function take(reply) {
  for (const item of reply.items) if (!items.has(item.key)) items.set(item.key, item);
  for (const [key, label] of Object.entries(reply.labels ?? {})) labels.set(key, label);
}

export async function load() {
  const reply = await call("items");
  sources = reply.sources;
  take(reply);
}

// Returns whether the labels were read again.
export async function refresh() {
  const reply = await call(`labels?stamp=${stamp}`);
  if (!reply.labels) return false;
  ({ stamp, notes } = reply);
  labels = new Map();
  take(reply);
  return true;
}

const history = () => JSON.parse(sessionStorage.getItem(HISTORY) ?? "[]");
const keep = (steps) => sessionStorage.setItem(HISTORY, JSON.stringify(steps.slice(-MAX_HISTORY)));
export const canUndo = () => history().length > 0;

// Takes pairs of a key and a verdict.
export async function judge(verdicts) {
  const changes = verdicts.map(([key, real]) => ({ key, real, was: labelOf(key).real }));
  take(await call("labels", { changes }));
  keep([...history(), changes]);
}

// Returns the new box's key.
export async function draw(source, position, corners) {
  const reply = await call(`boxes/${source}/${position}`, { box_xyxy: corners });
  const [key] = Object.keys(reply.labels);
  keep([...history(), [{ key, real: true, was: labelOf(key).real }]]);
  take(reply);
  return key;
}

// Returns the key of what was taken back. A step that was overtaken elsewhere is dropped.
export async function undo() {
  await refresh();
  const steps = history();
  const last = steps.pop();
  if (!last) return null;
  if (last.some(({ key, real, was }) => ![real, was].includes(labelOf(key).real))) keep(steps);
  const changes = last.map(({ key, real, was }) => ({ key, real: was, was: real }));
  take(await call("labels", { changes }));
  keep(steps);
  return last[0].key;
}
