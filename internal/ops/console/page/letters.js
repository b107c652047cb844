// A listener's dead letters: how many wait and, with the token, a list from which to replay or dismiss them.

import { ago, button, buttonIf, confirmation, count, html, note, panel, reveal, several, table, warning } from "./dom.js";
import { explain, Refusal } from "./link.js";

/** @import { Link } from "./link.js" */
/** @import { Service } from "./service.js" */
/** @import { Listing, Status, Waiting } from "./types" */
/** @typedef {{verb: "Replay" | "Dismiss", count: number, ids: string[], button: string}} Proposal */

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

/** @type {(cause: string | null) => string} */
const partOf = (cause) => (cause === null ? "every-cause" : `cause-${cause}`);

/** A list changes only when it is asked to, so that what is confirmed is what was seen. */
class List {
  /** @type {Listing | null} */
  #listing = null;
  /** @type {string | null} */
  #cause = null;
  /**
   * The causes of the ticked letters, on whichever page, by their ids.
   * @type {Map<string, string>}
   */
  #ticked = new Map();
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
   * @param {string} [part] what to bring into view afterwards
   */
  async #run(doing, request, part) {
    if (this.#busy) return;
    [this.#busy, this.#error, this.#outcome, this.#proposal] = [doing, null, "", null];
    this.draw();
    await request().catch((error) => (this.#error = error));
    this.#busy = "";
    this.draw();
    if (part) reveal(`${this.id}-${this.#error === null ? part : "status"}`);
  }

  /** @type {(cause: string | null, skip: number) => Promise<void>} */
  #read = async (cause, skip) => {
    const query = { skip: `${skip}`, ...(cause !== null && { cause }) };
    this.#listing = await (await this.link.ask("GET", this.path, { query })).json();
    this.#cause = cause;
  };

  /** @type {(cause: string | null, skip: number, button?: string) => Promise<void>} */
  #load = (cause, skip, button) => this.#run("Reading…", () => this.#read(cause, skip), button);

  /** @type {(proposal: Proposal, listing: Listing) => Promise<void>} */
  #settle = ({ verb, count, ids }, { ends, skipped }) => this.#run(`${verb}ing…`, async () => {
    reveal(`${this.id}-status`);
    const body = { ids, count, ends, cause: this.#cause };
    const done = await (await this.link.ask("POST", [...this.path, verb.toLowerCase()], { body, seconds: 310 })).json();
    this.#outcome = `${verb}ed ${several(done, "dead letter")}.`;
    for (const [id, cause] of this.#ticked) if (ids.includes(id) || !ids.length && (this.#cause ?? cause) === cause) this.#ticked.delete(id);
    await this.#read(this.#cause, skipped);
  }, "status");

  /** @param {Proposal | null} proposal */
  #propose(proposal) {
    if (this.#busy) return;
    const part = proposal ? "cancel" : this.#proposal?.button;
    this.#proposal = proposal;
    this.draw();
    reveal(`${this.id}-${part}`);
  }

  /** @param {Waiting} waiting */
  render(waiting) {
    const listing = this.#listing, now = this.#cause === null ? waiting.count : (waiting.causes[this.#cause] ?? 0);
    /** @type {(cause: string | null, label: string) => HTMLElement} */
    const filter = (cause, label) =>
      button(`${this.id}-${partOf(cause)}`, label, () => this.#load(cause, 0, partOf(cause)), { "aria-pressed": `${cause === this.#cause}` });
    // The filter in force keeps its button, also when it has no letter left.
    const causes = Object.entries({ ...(this.#cause !== null && { [this.#cause]: 0 }), ...waiting.causes }).sort();
    return html("div", { class: "list" },
      html("div", { class: "row", role: "group", "aria-label": "Filter by cause" }, filter(null, "All causes"),
        ...causes.map(([cause, n]) => filter(cause, `${cause || "no cause"} (${count(n)})`))),
      listing && listing.total > 0 && this.#table(listing),
      listing && this.#pages(listing, now),
      listing && (listing.total > 0 || this.#ticked.size > 0) && this.#actions(listing),
      html("div", { id: `${this.id}-status`, role: "status", tabindex: -1, class: this.#busy ? "faint" : "good" },
        this.#busy || this.#outcome, this.#error !== null && warning(explain(this.#error))));
  }

  /** @param {Listing} listing */
  #table(listing) {
    return table("dead", ["Letter", "Failed (UTC)", "Key", "Cause", "Value"], listing.letters.map((l) => {
      const onclick = () => {
        if (!this.#ticked.delete(l.id)) this.#ticked.set(l.id, l.cause);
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
    buttonIf(skipped > 0, `${this.id}-newer`, "Newer", () => this.#load(this.#cause, skipped - perPage, "newer")),
    buttonIf(skipped + perPage < total, `${this.id}-older`, "Older", () => this.#load(this.#cause, skipped + perPage, "older")),
    button(`${this.id}-refresh`, "Refresh", () => this.#load(this.#cause, skipped, "refresh")));

  /**
   * The ticked letters and all of them have buttons of their own, so that no button comes to mean more.
   * @param {Listing} listing
   */
  #actions(listing) {
    const proposal = this.#proposal, ticked = [...this.#ticked.keys()], unseen = ticked.filter((id) => !listing.letters.some((l) => l.id === id)).length;
    if (proposal) {
      const { verb, count: n } = proposal;
      const effect = verb === "Replay" ? "Each is handled again, after the later records of its key." : "They stay in the topic, but no longer count as waiting.";
      return confirmation(this.id, { question: `${verb} ${several(n, "dead letter")}?`, effect, yes: `Yes, ${verb.toLowerCase()} ${count(n)}` },
        () => this.#settle(proposal, listing), () => this.#propose(null));
    }
    /** @type {(suffix: string, which: string, ids: string[], n: number) => HTMLElement[]} */
    const pair = (suffix, which, ids, n) => /** @type {const} */ (["Replay", "Dismiss"]).map((verb) => {
      const part = verb.toLowerCase() + suffix;
      return buttonIf(n > 0, `${this.id}-${part}`, `${verb} ${which}…`, () => this.#propose({ verb, ids, count: n, button: part }));
    });
    const untick = () => (this.#ticked.clear(), this.draw());
    return html("div", { class: "list" },
      html("div", { class: "row" }, ...pair("", `the ${count(ticked.length)} ticked`, ticked, ticked.length),
        buttonIf(ticked.length > 0, `${this.id}-untick`, "Untick", untick), unseen > 0 && note(`${count(unseen)} of them not on this page.`)),
      html("div", { class: "row" }, ...pair("-all", `all ${count(listing.total)}`, [], listing.total)));
  }
}
