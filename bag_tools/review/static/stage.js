// Shows an item with its neighbouring frames, or any other frame of the run.

import { byId, call, latestOnly, loaded, parse } from "./api.js";
import { sources } from "./labels.js";

const REMEMBERED = 16;

export class Stage {
  // The frame on the screen, and the key of the item that it is shown for.
  seen = { source: 0, position: 0, key: null };
  #wanted = null;
  #timeline = { source: null, places: [] };
  #ahead = new Map();

  constructor(onError) {
    this.update = latestOnly(() => this.#update(), onError);
    byId("source").append(...sources.map(({ name }, number) => new Option(name, number)));
    byId("camera").hidden = sources.length < 2;
    byId("source").onchange = ({ target }) => this.scrub(0, Number(target.value));
    byId("position").oninput = ({ target }) => this.scrub(target.valueAsNumber);
    byId("timeline").onclick = (event) => this.#seek(event);
    const unreadable = ({ currentTarget }) => currentTarget.classList.add("unreadable");
    byId("stage").addEventListener("error", unreadable, true);
  }

  // The items `coming` are likely to be next.
  show(item, coming) {
    const { source, position, key } = item ?? { ...this.seen, key: null };
    this.#go({ source, position, key, coming, whole: true });
  }

  scrub(position, source = this.#wanted.source, centre = null) {
    position = Math.max(0, Math.min(position, sources[source].frames - 1));
    this.#go({ source, position, key: this.#wanted.key, centre });
  }

  step(frames) {
    this.scrub(this.#wanted.position + frames, this.#wanted.source, this.#wanted.centre);
  }

  // The drawn boxes may have changed.
  redraw() {
    this.#ahead.clear();
    this.step(0);
  }

  #go(wanted) {
    this.#wanted = wanted;
    byId("stage").ariaBusy = wanted.key !== this.seen.key;
    byId("source").value = wanted.source;
    byId("position").max = sources[wanted.source].frames - 1;
    byId("position").value = wanted.position;
    this.update();
  }

  async #update() {
    const wanted = this.#wanted;
    if (wanted.whole || wanted.key !== this.seen.key) await this.#showItem(wanted);
    if (!wanted.whole || !wanted.key) await this.#showFrame(wanted);
    await this.#showTimeline(wanted);
    this.#prefetch(wanted).catch(() => {});
  }

  #fetchItem(key) {
    return this.#ahead.get(key) ?? call(`item?${new URLSearchParams({ key })}`);
  }

  async #showItem(wanted) {
    const empty = { stage: "", facts: "", strip: "" };
    const parts = wanted.key ? await this.#fetchItem(wanted.key) : empty;
    for (const id of ["facts", "strip"]) byId(id).replaceChildren(parse(parts[id]));
    byId("strip").querySelectorAll("figure").forEach((figure, number) => {
      figure.onclick = () => this.scrub(parts.positions[number], wanted.source);
    });
    this.#place(parse(parts.stage), wanted);
  }

  async #showFrame(wanted) {
    const query = new URLSearchParams({ key: wanted.key ?? "", ...wanted.centre });
    const stage = parse((await call(`frames/${wanted.source}/${wanted.position}?${query}`)).stage);
    // The old frame stays until the new one is there, so that scrubbing does not flicker.
    const readable = (await loaded(stage)).every(({ status }) => status === "fulfilled");
    this.#place(stage, wanted, readable);
  }

  #place(stage, { source, position, key }, readable = true) {
    byId("stage").replaceChildren(...stage.children);
    byId("stage").ariaBusy = key !== this.#wanted.key;
    byId("stage").classList.toggle("unreadable", !readable);
    Object.assign(byId("stage").dataset, (this.seen = { source, position, key }));
  }

  async #showTimeline({ source, position }) {
    if (this.#timeline.source !== source) {
      const { chart, places } = await call(`timelines/${source}`);
      const cursor = Object.assign(document.createElement("span"), { className: "cursor" });
      byId("timeline").replaceChildren(parse(chart));
      byId("timeline").querySelector(".plot").append(cursor);
      this.#timeline = { source, places, cursor };
    }
    this.#timeline.cursor.style.left = `${this.#timeline.places[position]}%`;
  }

  #seek({ target, clientX }) {
    const plot = !target.closest("a") && target.closest(".plot")?.getBoundingClientRect();
    if (!plot) return;
    const percent = (100 * (clientX - plot.left)) / plot.width;
    const position = this.#timeline.places.findLastIndex((place) => place <= percent);
    this.scrub(position, this.#timeline.source);
  }

  // One after the other, and only while the reviewer stays, so that it never delays what is asked.
  async #prefetch(wanted) {
    await loaded(byId("stage"));
    for (const { key } of wanted.coming ?? []) {
      if (wanted !== this.#wanted) return;
      if (this.#ahead.has(key)) continue;
      const parts = await this.#fetchItem(key);
      this.#ahead = new Map([...this.#ahead, [key, parts]].slice(-REMEMBERED));
      await loaded(parse(parts.stage + parts.strip));
    }
  }
}
