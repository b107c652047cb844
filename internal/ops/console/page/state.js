// Looks up and erases one key's state, on whichever replica has it.

import { button, confirmation, count, html, note, panel, reveal, table, warning } from "./dom.js";
import { explain, Refusal } from "./link.js";

/** @import { Link } from "./link.js" */
/** @import { KeyState } from "./types" */
/** @typedef {{key: string, at: Date, state?: KeyState, error?: unknown, erasing?: "proposed" | "under way"}} Lookup */

export class Lookups {
  /**
   * The latest of each listener.
   * @type {Map<string, Lookup>}
   */
  #latest = new Map();

  /**
   * @param {Link} link
   * @param {() => void} draw
   */
  constructor(link, draw) {
    this.link = link;
    this.draw = draw;
  }

  /** Clears the failures that were only the replica's silence. */
  recover() {
    for (const [group, { error }] of this.#latest) if (error && !(error instanceof Refusal)) this.#latest.delete(group);
  }

  /** @type {(group: string, key: string) => Promise<void>} */
  #ask = async (group, key) => {
    /** @type {Lookup} */
    const lookup = { key, at: new Date() };
    this.#latest.set(group, lookup);
    this.draw();
    try {
      lookup.state = await (await this.link.ask("POST", ["listeners", group, "state"], { body: { key } })).json();
    } catch (error) {
      lookup.error = error;
    }
    this.draw();
    document.getElementById(`found-${group}`)?.firstElementChild?.scrollIntoView({ block: "nearest" });
  };

  /** @type {(group: string, lookup: Lookup) => Promise<void>} */
  #erase = async (group, lookup) => {
    lookup.erasing = "under way";
    this.draw();
    document.getElementById(`key-${group}`)?.focus();
    try {
      const key = btoa(Array.from(new TextEncoder().encode(lookup.key), (byte) => String.fromCharCode(byte)).join(""));
      await this.link.ask("POST", ["listeners", group, "erase"], { body: { key } });
      if (this.#latest.get(group) === lookup) await this.#ask(group, lookup.key);
    } catch (error) {
      Object.assign(lookup, { error, state: undefined });
      this.draw();
    }
  };

  /** @type {(group: string, lookup: Lookup) => HTMLElement} */
  #eraser = (group, lookup) => {
    /** @param {Lookup["erasing"]} erasing */
    const propose = (erasing) => {
      lookup.erasing = erasing;
      this.draw();
      reveal(`erase-${group}${erasing ? "-cancel" : ""}`);
    };
    if (lookup.erasing === "under way") return note("Erasing…");
    if (!lookup.erasing) return html("div", { class: "row" }, button(`erase-${group}`, "Erase this key…", () => propose("proposed")));
    return confirmation(`erase-${group}`, { question: "Erase all of this key's state?", effect: "Its windows and timers go too. That cannot be undone.", yes: "Yes, erase it" },
      () => this.#erase(group, lookup), () => propose(undefined));
  };

  /** @type {(group: string, unlocked: boolean) => HTMLElement | false} */
  panel = (group, unlocked) => {
    if (!unlocked) {
      this.#latest.delete(group);
      return false;
    }
    const id = `key-${group}`, lookup = this.#latest.get(group);
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.#ask(group, /** @type {HTMLInputElement} */ (document.getElementById(id)).value);
    };
    return panel("State",
      html("form", { class: "row", onsubmit },
        html("input", { id, required: true, autocomplete: "off", placeholder: "A record's key", "aria-label": `A key of ${group}` }),
        html("button", {}, "Look up"),
        lookup && button(`close-${group}`, "Close", () => (this.#latest.delete(group), this.draw(), reveal(id)))),
      html("div", { id: `found-${group}`, class: "list", role: "status" }, ...(lookup ? result(lookup) : [])),
      !!lookup?.state?.total && this.#eraser(group, lookup));
  };
}

/** @param {Lookup} lookup */
function result({ key, at, state, error }) {
  if (!state) return [error ? warning(explain(error)) : note("Asking…")];
  const { entries, total } = state;
  return [
    note(html("code", {}, key), ` had ${total ? "this" : "no"} committed state at ${at.toISOString().slice(11, 19)} UTC.`,
      total > entries.length && ` These are the first ${count(entries.length)} of ${count(total)} entries.`),
    total > 0 && table("entries", ["State", "Entry", "Value"], entries.map((e, i) => [`${i}`, e.store, html("code", {}, e.field), html("code", {}, e.value)])),
  ];
}
