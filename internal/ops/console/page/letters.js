// A listener's dead letters: how many wait and, with the token, a list from which to replay or dismiss them.

import { ago, button, count, html, note, panel, several, table, warning } from "./dom.js";
import { explain, Refusal } from "./link.js";

/** @import { Link } from "./link.js" */
/** @import { Service } from "./service.js" */
/** @import { Listing, Status, Waiting } from "./types" */
/** @typedef {{verb: "Replay" | "Dismiss", count: number, ids: string[]}} Proposal */

/** The open lists of a page. */
export class Letters {
  /** @type {Map<string, List>} */
  #lists = new Map();

  /**
   * @param {Link} link
   * @param {Service} service
   * @param {() => void} draw
   */
  constructor(link, service, draw) {
    this.link = link;
    this.service = service;
    this.draw = draw;
  }

  /** Clears the failures that were only the replica's silence. */
  recover() {
    for (const list of this.#lists.values()) list.recover();
  }

  /** @type {(group: string, waiting: Waiting, status: Status) => HTMLElement} */
  panel = (group, waiting, status) => {
    const id = `letters-${group}-${waiting.topic}`;
    if (!status.unlocked) this.#lists.delete(id);
    const list = this.#lists.get(id), fresh = this.service.isFresh(waiting);
    const figure = waiting.age < 0 ? "not known" : `${count(waiting.count)} waiting${fresh ? "" : `, ${ago(this.service.ageOf(waiting))}`}`;
    const toggle = () => {
      if (list) this.#lists.delete(id);
      else this.#lists.set(id, new List(id, ["listeners", group, "letters", waiting.topic], this.link, this.draw));
      this.draw();
    };
    const part = panel(`Dead letters in ${waiting.topic}: ${figure}`,
      waiting.trouble && note(`They cannot be counted: ${waiting.trouble}`),
      waiting.partial && note("Only the topic's latest offsets are counted here. The command headwater dlt reaches all of them."),
      !status.unlocked && waiting.count > 0 && note("The console token lists them, as does the command headwater dlt."),
      status.unlocked && (waiting.count > 0 || list) && button(`${id}-toggle`, list ? "Hide them" : "List them", toggle, { "aria-expanded": `${!!list}` }),
      list?.render(waiting));
    part.id = id;
    part.classList.add("letters", fresh ? (waiting.count ? "waiting" : "none") : "old");
    return part;
  };
}

/** A list changes only when it is asked to, so that what is confirmed is what was seen. */
class List {
  /** @type {Listing | null} */
  #listing = null;
  /** @type {string | null} */
  #cause = null;
  /** @type {Set<string>} */
  #ticked = new Set();
  /** @type {Proposal | null} */
  #proposal = null;
  /** @type {unknown} */
  #error = null;
  #busy = "";
  #outcome = "";

  /**
   * @param {string} id
   * @param {string[]} path
   * @param {Link} link
   * @param {() => void} draw
   */
  constructor(id, path, link, draw) {
    this.id = id;
    this.path = path;
    this.link = link;
    this.draw = draw;
    queueMicrotask(() => this.#load(null, 0));
  }

  recover() {
    if (!(this.#error instanceof Refusal)) this.#error = null;
  }

  /**
   * Runs one request at a time.
   * @param {string} doing
   * @param {() => Promise<void>} request
   */
  async #run(doing, request) {
    if (this.#busy) return;
    [this.#busy, this.#error, this.#outcome, this.#proposal] = [doing, null, "", null];
    this.draw();
    await request().catch((error) => (this.#error = error));
    this.#busy = "";
    this.draw();
  }

  /** @type {(cause: string | null, skip: number) => Promise<void>} */
  #read = async (cause, skip) => {
    const query = { skip: `${skip}`, ...(cause !== null && { cause }) };
    this.#listing = await (await this.link.ask("GET", this.path, { query })).json();
    this.#cause = cause;
    this.#ticked.clear();
  };

  /** @type {(cause: string | null, skip: number) => Promise<void>} */
  #load = (cause, skip) => this.#run("Reading…", () => this.#read(cause, skip));

  /** @type {(proposal: Proposal, listing: Listing) => Promise<void>} */
  #settle = ({ verb, count, ids }, { ends, skipped }) => this.#run(`${verb}ing…`, async () => {
    this.#focus("status");
    const body = { ids, count, ends, cause: this.#cause };
    const done = await (await this.link.ask("POST", [...this.path, verb.toLowerCase()], { body, seconds: 310 })).json();
    this.#outcome = `${verb}ed ${several(done, "dead letter")}.`;
    await this.#read(this.#cause, skipped);
  });

  /** @param {string} part */
  #focus(part) {
    document.getElementById(`${this.id}-${part}`)?.focus({ preventScroll: true });
  }

  /** @param {Proposal | null} proposal */
  #propose(proposal) {
    if (this.#busy) return;
    this.#proposal = proposal;
    this.draw();
    this.#focus(proposal ? "cancel" : "replay");
  }

  /** @param {Waiting} waiting */
  render(waiting) {
    const listing = this.#listing, now = this.#cause === null ? waiting.count : (waiting.causes[this.#cause] ?? 0);
    /** @type {(cause: string | null, label: string) => HTMLElement} */
    const filter = (cause, label) =>
      button(`${this.id}-${cause === null ? "all" : `cause-${cause}`}`, label, () => this.#load(cause, 0), { "aria-pressed": `${cause === this.#cause}` });
    return html("div", { class: "list" },
      html("div", { class: "row", role: "group", "aria-label": "Filter by cause" }, filter(null, "All causes"),
        ...Object.entries(waiting.causes).map(([cause, n]) => filter(cause, `${cause || "no cause"} (${count(n)})`))),
      listing && listing.total > 0 && this.#table(listing),
      listing && this.#pages(listing, now),
      listing && listing.total > 0 && this.#actions(listing),
      html("p", { id: `${this.id}-status`, role: "status", tabindex: -1, class: this.#busy ? "faint" : "good" }, this.#busy || this.#outcome),
      this.#error !== null && warning(explain(this.#error)));
  }

  /** @param {Listing} listing */
  #table(listing) {
    return table("dead", ["Letter", "Failed (UTC)", "Key", "Cause", "Value"], listing.letters.map((l) => {
      const onclick = () => {
        if (!this.#ticked.delete(l.id)) this.#ticked.add(l.id);
        this.#proposal = null;
        this.draw();
      };
      return [l.id, html("label", {}, html("input", { id: `${this.id}-${l.id}`, type: "checkbox", checked: this.#ticked.has(l.id), onclick }), l.id),
        l.time.slice(0, 19).replace("T", " "), html("code", {}, l.key),
        html("div", {}, html("div", { class: "bad" }, l.cause), html("code", {}, l.message)),
        html("div", {}, html("code", {}, l.value), l.undecoded && note(`Not decoded: ${l.undecoded}`))];
    }));
  }

  /** @type {(listing: Listing, now: number) => HTMLElement} */
  #pages = ({ letters, total, skipped, perPage }, now) => html("div", { class: "row" },
    note(total ? `${count(skipped + 1)} to ${count(skipped + letters.length)} of ${count(total)}, the newest first.` : "None in this list.",
      now !== total && ` The latest count is ${count(now)}.`),
    skipped > 0 && button(`${this.id}-newer`, "Newer", () => this.#load(this.#cause, skipped - perPage)),
    skipped + perPage < total && button(`${this.id}-older`, "Older", () => this.#load(this.#cause, skipped + perPage)),
    button(`${this.id}-refresh`, "Refresh", () => this.#load(this.#cause, skipped)));

  /** @param {Listing} listing */
  #actions(listing) {
    const proposal = this.#proposal, ids = [...this.#ticked];
    if (proposal) {
      const effect = proposal.verb === "Replay" ? "Each is handled again, after the later records of its key." : "They stay in the topic, but no longer count as waiting.";
      return html("div", { class: "row confirm", role: "group", "aria-label": "Confirm" },
        html("p", {}, html("b", {}, `${proposal.verb} ${several(proposal.count, "dead letter")}?`), ` ${effect}`),
        button(`${this.id}-confirm`, `Yes, ${proposal.verb.toLowerCase()} ${count(proposal.count)}`, () => this.#settle(proposal, listing)),
        button(`${this.id}-cancel`, "Cancel", () => this.#propose(null)));
    }
    const which = ids.length ? `the ${count(ids.length)} ticked` : `all ${count(listing.total)}`;
    return html("div", { class: "row" }, .../** @type {const} */ (["Replay", "Dismiss"]).map((verb) =>
      button(`${this.id}-${verb.toLowerCase()}`, `${verb} ${which}…`, () => this.#propose({ verb, ids, count: ids.length || listing.total }))));
  }
}
