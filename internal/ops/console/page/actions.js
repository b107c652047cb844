// The buttons that change a replica, each with what came of it.

import { button, html, nameOf, note, warning } from "./dom.js";
import { explain, Refusal } from "./link.js";

/** @import { Link } from "./link.js" */
/** @import { Span, Status, Stuck } from "./types" */
/** @typedef {{failure?: unknown, until: number, done: (status: Status) => boolean}} Attempt */

/** How long the reason for a refusal stays, and how long a replica may still carry out what it has not answered. */
const refusalStays = 15_000, orderLife = 50_000;

export class Actions {
  /**
   * By their buttons' ids, while they are under way or have failed.
   * @type {Map<string, Attempt>}
   */
  #attempts = new Map();

  /**
   * @param {Link} link
   * @param {() => void} draw
   */
  constructor(link, draw) {
    this.link = link;
    this.draw = draw;
  }

  /**
   * Clears the failures whose cause has gone.
   * @param {Status} status
   */
  recover(status) {
    for (const [id, { failure, until, done }] of this.#attempts) if (failure && (until < Date.now() || done(status))) this.#attempts.delete(id);
  }

  /** @type {(group: string, replica: string, span?: Span) => HTMLElement} */
  switch = (group, replica, span) => {
    const id = `switch-${group}-${nameOf(replica)}`, paused = span?.now.paused, verb = paused ? "Resume" : "Pause";
    /** @param {Status} status */
    const done = (status) => !!status.replicas.find((r) => r.id === replica)?.report?.shares.some((s) => s.group === group && s.paused !== paused);
    return this.#withOutcome(id, span && button(id, verb, () => this.#act(id, [group, verb.toLowerCase()], done, { replica }),
      { "aria-label": `${verb} ${group} on ${nameOf(replica)}` }));
  };

  /** @type {(group: string, s: Stuck) => HTMLElement} */
  giveUp = (group, s) => {
    const place = [s.topic, `${s.partition}`, `${s.offset}`], id = `give-up-${group}-${place.join("-")}`;
    return this.#withOutcome(id, button(id, "Dead-letter it", () => this.#act(id, [group, "stuck", ...place, "dead-letter"], () => false)));
  };

  /** @type {(id: string, control?: HTMLElement) => HTMLElement} */
  #withOutcome = (id, control) => {
    const attempt = this.#attempts.get(id);
    return html("div", { class: "action", "data-key": "action" }, control, attempt && (attempt.failure ? warning(explain(attempt.failure)) : note("Asking…")));
  };

  /** @type {(id: string, path: string[], done: Attempt["done"], query?: Record<string, string>) => Promise<void>} */
  #act = async (id, path, done, query) => {
    this.#attempts.set(id, { until: 0, done });
    this.draw();
    try {
      await this.link.ask("POST", ["listeners", ...path], { query });
      this.#attempts.delete(id);
    } catch (failure) {
      const stays = failure instanceof Refusal ? (failure.status === 504 ? orderLife : refusalStays) : 0;
      this.#attempts.set(id, { failure, until: Date.now() + stays, done });
    }
    this.draw();
  };
}
