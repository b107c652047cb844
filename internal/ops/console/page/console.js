// Asks for the status every second, and shows the replicas and a card for each listener.

import { Actions } from "./actions.js";
import { lagChart } from "./chart.js";
import { ago, html, nameOf, repeat, several, warning } from "./dom.js";
import { Letters } from "./letters.js";
import { Link, Refusal } from "./link.js";
import { handlers, owners, standbys, stuck, tiles, watermarks } from "./panels.js";
import { patch } from "./patch.js";
import { replicas } from "./replicas.js";
import { Service, sum } from "./service.js";
import { Shadows } from "./shadows.js";
import { Lookups } from "./state.js";
import { topology } from "./topology.js";

/** @import { Card, Status } from "./types" */

export class Console {
  /** @type {Link} */
  link;
  #service = new Service();
  /** @type {HTMLElement} */
  #root;
  /** @type {Letters} */
  #letters;
  /** @type {Lookups} */
  #lookups;
  /** @type {Actions} */
  #actions;
  /** @type {Shadows} */
  #shadows;
  #stopped = false;

  /**
   * @param {HTMLElement} root
   * @param {string} base where the console's routes are
   */
  constructor(root, base) {
    this.#root = root;
    this.link = new Link(base);
    this.#letters = new Letters(this.link, this.#service, () => this.#draw());
    this.#actions = new Actions(this.link, () => this.#draw());
    this.#shadows = new Shadows(this.link, () => this.#draw());
    this.#lookups = new Lookups(this.link, () => this.#draw());
  }

  /** @param {(status: Status) => void} seen */
  run(seen) {
    // Ages grow, and a replica turns silent, without any answer to say so.
    const watch = setInterval(() => (this.#stopped ? clearInterval(watch) : this.#service.silent && this.#draw()), 200);
    repeat(async () => {
      try {
        const status = /** @type {Status} */ (await (await this.link.ask("GET", ["status"], { seconds: 10 })).json());
        this.#actions.recover(status);
        if (this.#service.silent) for (const part of [this.#letters, this.#lookups, this.#shadows]) part.recover();
        this.#service.remember(status);
        seen(status);
      } catch (error) {
        this.#service.failed = true;
        if (error instanceof Refusal && error.status === 410) this.stop();
      }
      this.#draw();
      return !this.#stopped;
    });
  }

  /** Clears the page of a service that has ended as planned. */
  stop() {
    this.#stopped = true;
    patch(this.#root, []);
  }

  #draw() {
    if (this.#stopped) return;
    const service = this.#service, status = service.status;
    const silence = status
      ? [`${nameOf(status.self)} does not answer. Everything below is old: it is from `, html("span", { "aria-live": "off" }, ago(service.sinceAnswer)), "."]
      : ["The service does not answer."];
    patch(this.#root, [
      html("div", { class: "banner" }, service.silent && warning(...silence)),
      ...(status ? [replicas(service, status), ...status.shadows.map((name) => this.#shadows.section(name, status)),
        ...status.listeners.map((l) => this.#card(status, service.card(l)))] : []),
      ...(status?.listeners.length === 0 ? [html("section", { class: "faint" }, "This service has no listener.")] : []),
    ]);
  }

  /** @type {(status: Status, card: Card) => HTMLElement} */
  #card = (status, card) => {
    const l = card.listener, [state, tone] = stateOf(card, status);
    const keys = sum(card.spans.map((span) => span.now.stuck.length)), letters = sum(l.letters.map((waiting) => waiting.count));
    const stale = l.letters.filter((waiting) => waiting.count > 0 && !this.#service.isFresh(waiting)).map((waiting) => this.#service.ageOf(waiting));
    return html("section", { id: `listener-${l.group}`, class: card.silent ? "old" : "" },
      html("div", { class: "head" },
        html("h2", {}, l.group),
        html("span", { class: `badge ${tone}` }, state),
        html("span", { class: "badge" }, l.exactlyOnce ? "exactly once" : "at least once"),
        keys > 0 && html("span", { class: "badge bad" }, several(keys, "stuck key")),
        letters > 0 && html("span", { class: "badge bad" }, `${several(letters, "dead letter")} waiting${stale.length ? `, ${ago(Math.max(...stale))}` : ""}`)),
      !card.silent && l.trouble && warning(`Kafka does not answer: ${l.trouble}`),
      topology(card),
      html("div", { class: "pair" }, tiles(card), lagChart(card, this.#service.lags(l))),
      owners(card, status, (id, span) => this.#actions.switch(l.group, id, span)),
      handlers(card),
      watermarks(card),
      standbys(card),
      stuck(card, status.unlocked, (s) => this.#actions.giveUp(l.group, s)),
      l.stores.length > 0 && this.#lookups.panel(l.group, status.unlocked),
      ...l.letters.map((waiting) => this.#letters.panel(l.group, waiting, status)));
  };
}

/** @type {(card: Card, status: Status) => [state: string, tone: string]} */
function stateOf({ listener, old, silent, spans, partitions }, { replicas }) {
  const paused = spans.filter((span) => span.now.paused);
  if (silent) return ["unknown", "faint"];
  if (listener.trouble) return ["no broker", "bad"];
  if (old !== null || listener.age < 0) return ["asking Kafka", "faint"];
  if (replicas.some((r) => r.trouble && partitions.some((p) => p.owner === r.id))) return ["an owner does not answer", "bad"];
  if (partitions.some((p) => p.trouble)) return ["cannot load", "bad"];
  if (replicas.some((r) => !r.trouble && r.report?.notReady.includes(`listener ${listener.group}: the cluster no longer has`))) return ["a topic is gone", "bad"];
  if (paused.length > 0) return [`paused on ${paused.map((span) => nameOf(span.id)).join(", ")}`, "warn"];
  if (partitions.length === 0) return ["no partitions", "warn"];
  if (partitions.some((p) => !p.owner || p.state === "leaving")) return ["rebalancing", "warn"];
  if (partitions.some((p) => p.state === "loading")) return ["restoring", "warn"];
  return ["running", "good"];
}
