// Compares a shadow's outputs with production's, when it is asked to.

import { count, html, note, panel, several, table, warning } from "./dom.js";
import { Refusal } from "./link.js";

/** @import { Link } from "./link.js" */
/** @import { Compared, Difference, Status } from "./types" */
/** @typedef {{at: Date, ignore: string[], outputs?: Compared[], error?: unknown}} Comparison */

/** A little longer than the replica lets a comparison take. */
const seconds = 190;

export class Shadows {
  /**
   * The latest of each shadow.
   * @type {Map<string, Comparison>}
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
    for (const [name, { error }] of this.#latest) if (error && !(error instanceof Refusal)) this.#latest.delete(name);
  }

  /** @type {(name: string, ignore: string[]) => Promise<void>} */
  #compare = async (name, ignore) => {
    /** @type {Comparison} */
    const comparison = { at: new Date(), ignore };
    this.#latest.set(name, comparison);
    this.draw();
    try {
      comparison.outputs = await (await this.link.ask("POST", ["shadows", name, "compare"], { body: { ignore }, seconds })).json();
    } catch (error) {
      comparison.error = error;
    }
    this.draw();
  };

  /** @type {(name: string, status: Status) => HTMLElement} */
  section = (name, { shadow, unlocked }) => {
    if (!unlocked) this.#latest.delete(name);
    const id = `shadow-${name}`, latest = this.#latest.get(name), busy = !!latest && !latest.outputs && !latest.error;
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      if (!busy) this.#compare(name, paths(/** @type {HTMLInputElement} */ (document.getElementById(`${id}-ignore`)).value));
    };
    return html("section", { id, class: "shadow" },
      html("div", { class: "head" }, html("h2", {}, `Shadow ${name}`), shadow === name && html("span", { class: "badge warn" }, "this page is the shadow's")),
      note("A shadow is a build that reads production's records and writes only to topics of its own. ",
        !unlocked && "The console token compares its output with production's, as does the command headwater shadow compare."),
      unlocked && html("form", { class: "row", onsubmit },
        html("input", { id: `${id}-ignore`, autocomplete: "off", placeholder: "Paths to ignore: $.sent_at", "aria-label": "Paths to ignore, separated by spaces" }),
        html("button", { id: `${id}-compare`, "aria-disabled": `${busy}` }, "Compare with production")),
      html("div", { id: `${id}-outcome`, class: "list", role: "status" }, latest && outcome(latest)),
      ...(latest?.outputs?.length ? details(latest.outputs) : []));
  };
}

/**
 * A space or a comma ends a path, except in a quoted name.
 * @type {(text: string) => string[]}
 */
const paths = (text) => text.match(/(?:"(?:\\.|[^"\\])*"|[^\s,])+/g) ?? [];

/** @param {Comparison} comparison */
function outcome({ at, ignore, outputs, error }) {
  if (error) return warning(`Nothing was compared: ${error instanceof Refusal ? error.message : "the replica did not answer."}`);
  if (!outputs) return note("Comparing… Each side first handles what the other has, which takes some seconds.");
  /** @type {(figure: (o: Compared) => number) => number} */
  const total = (figure) => outputs.reduce((sum, o) => sum + figure(o), 0);
  const same = total((o) => o.same), off = total((o) => o.different + o.missing + o.extra), skipped = total((o) => Number(!!o.skipped));
  const [verdict, tone] = off ? [`${several(off, "difference")}.`, "bad"]
    : skipped ? [`No difference was found, but ${several(skipped, "output")} went uncompared.`, "warn"]
    : same ? [`No difference in ${several(same, "record")}.`, "good"]
    : ["Neither side has written a record since the shadow began, so nothing was compared.", "warn"];
  return html("p", {}, html("b", { class: tone }, verdict), ` The comparison runs from the shadow's start until ${at.toISOString().slice(11, 19)} UTC`,
    ignore.length > 0 && html("span", {}, ", without ", html("code", {}, ignore.join(" "))), ".");
}

/** @param {Compared[]} outputs */
const details = (outputs) => [
  html("div", { class: "list" },
    table("compared", ["Output", "Same", "Different", "Missing", "Extra"], outputs.map((o) => [o.topic, o.topic, o.skipped ? "–" : count(o.same),
      ...[o.different, o.missing, o.extra].map((n) => html("span", { class: n ? "bad" : "" }, o.skipped ? "–" : count(n)))])),
    note("A missing record is only production's, and an extra one only the shadow's."),
    ...outputs.flatMap((o) => [
      o.skipped && note(`${o.topic} is too long to compare here. The command headwater shadow compare takes any length.`),
      o.unpaired && note(`${o.topic} has so many differences that some different records count as missing and extra.`),
      o.typed && note(`${o.topic} was read as this build's Go type, so fields that the type lacks were not compared. The command headwater shadow compare reads every field.`),
    ])),
  ...outputs.filter((o) => o.first.length > 0).map((o) =>
    panel(`${o.first.length < o.different + o.missing + o.extra ? `The first ${o.first.length} differences` : "Differences"} in ${o.topic}`, ...o.first.map(difference))),
];

/** @param {Difference} d */
function difference({ kind, key, production, shadow, changes, more }) {
  /** @type {(value: string) => HTMLElement} */
  const side = (value) => (value ? html("code", {}, value) : html("span", { class: "faint" }, "absent"));
  const places = [production && `production has it in partition ${production.replace(":", " at offset ")}`, shadow && `the shadow has it in partition ${shadow.replace(":", " at offset ")}`].filter(Boolean).join(", and ");
  return html("div", { class: "list difference" },
    html("p", {}, html("span", { class: "badge bad" }, kind), key ? " Key " : " No key", html("code", {}, key), html("span", { class: "faint" }, `: ${places}.`)),
    table("changes", ["Path", "Production", "Shadow"], changes.map((c, i) => [`${i}`, html("code", {}, c.path), side(c.production), side(c.shadow)])),
    more > 0 && note(`${several(more, "further path")} did not fit here.`));
}
