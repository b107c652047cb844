// Asks for the status every second, and draws a card for each listener.

import { html, redraw, repeat } from "./dom.js";
import { handlers, lagChart, partitions, stuck } from "./panels.js";
import { topology } from "./topology.js";

/** @typedef {import("./types").Status} Status */
/** @typedef {import("./types").Listener} Listener */

const ratesOver = 4, lagSamples = 600;

export class Console {
  /** @type {Status[]} */
  #recent = [];
  /** @type {Map<string, import("./types").Sample[]>} */
  #lags = new Map();
  /** @type {HTMLElement} */
  #root;
  /** @type {string} */
  #base;
  #refusal = "";
  token = "";

  /**
   * @param {HTMLElement} root
   * @param {string} base where the console's routes are
   */
  constructor(root, base) {
    this.#root = root;
    this.#base = base;
  }

  /** @param {(status: Status) => void} seen */
  run(seen) {
    repeat(async () => {
      let trouble = this.#refusal;
      try {
        const status = /** @type {Status} */ (await (await this.#ask("GET", "status")).json());
        this.#remember(status);
        seen(status);
      } catch {
        trouble = "The service does not answer. This is how it was last seen.";
      }
      this.#draw(trouble);
    });
  }

  /** @type {(method: string, path: string) => Promise<Response>} */
  #ask = async (method, path) => {
    const headers = /^[!-~]+$/.test(this.token) ? { Authorization: `Bearer ${this.token}` } : undefined;
    const response = await fetch(this.#base + path, { method, headers, signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(await response.text());
    return response;
  };

  /** @param {Status} status */
  #remember(status) {
    // Behind a load balancer the next answer may be another replica's.
    this.#recent = [...this.#recent.filter((s) => s.replica === status.replica).slice(-ratesOver), status];
    for (const l of status.listeners) {
      const samples = this.#lags.get(l.group) ?? [];
      if (!l.unreachable) samples.push({ at: Date.now(), lag: l.partitions.reduce((sum, p) => sum + Math.max(0, p.lag), 0) });
      this.#lags.set(l.group, samples.slice(-lagSamples));
    }
  }

  /** @param {string} trouble */
  #draw(trouble) {
    const status = this.#recent.at(-1);
    const cards = status?.listeners.map((l) => this.#card(status, l)) ?? [];
    if (status && cards.length === 0) cards.push(html("section", { class: "faint" }, "This service has no listener."));
    redraw(this.#root, trouble ? [html("p", { class: "alert", role: "alert" }, trouble), ...cards] : cards);
  }

  /** @type {(status: Status, l: Listener) => HTMLElement} */
  #card = (status, l) => {
    const first = this.#recent[0];
    const before = first.listeners.find((other) => other.group === l.group) ?? l;
    // After a restart under the same name, the counters start again.
    const restarted = l.handlers.some((h, i) => h.handled < (before.handlers[i]?.handled ?? 0));
    const span = { now: l, before: restarted ? l : before, seconds: (status.at - first.at) / 1000 || 1 };
    const [state, tone] = l.unreachable ? ["no broker", "bad"] : l.paused ? ["paused", "warn"] : l.notReady ? ["not ready", "warn"] : ["running", "good"];
    return html("section", {},
      html("div", { class: "head" },
        html("h2", {}, l.group),
        html("span", { class: `badge ${tone}`, title: l.notReady }, state),
        html("span", { class: "badge" }, l.exactlyOnce ? "exactly once" : "at least once"),
        status.unlocked && this.#switch(l)),
      l.unreachable && html("p", { class: "alert", role: "alert" }, `Kafka does not answer: ${l.unreachable}`),
      topology(span),
      html("div", { class: "pair" }, partitions(l, status.replica), lagChart(this.#lags.get(l.group) ?? [])),
      handlers(span),
      stuck(l, status.unlocked, (s) => this.#giveUp(l, s)));
  };

  /** @param {Listener} l */
  #switch(l) {
    return this.#button(`switch-${l.group}`, l.paused ? "Resume on this replica" : "Pause on this replica", [l.group, l.paused ? "resume" : "pause"]);
  }

  /**
   * @param {Listener} l
   * @param {import("./types").Stuck} s
   */
  #giveUp(l, s) {
    const place = [s.topic, `${s.partition}`, `${s.offset}`];
    return this.#button(`give-up-${l.group}-${place.join("-")}`, "Dead-letter it", [l.group, "stuck", ...place, "dead-letter"]);
  }

  /**
   * @param {string} id
   * @param {string} label
   * @param {string[]} path what to post to, below the listeners
   */
  #button(id, label, path) {
    const button = html("button", { id }, label);
    button.onclick = () => this.#ask("POST", `listeners/${path.map(encodeURIComponent).join("/")}`)
      .then(() => (this.#refusal = ""), (/** @type {Error} */ error) => (this.#refusal = error.message));
    return button;
  }
}
