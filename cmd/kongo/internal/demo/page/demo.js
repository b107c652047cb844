// Adds the world, its violations and the visitor's buttons to a replica's console.

import { Console } from "/console/console.js";
import { button, byId, colourOf, count, html, note, panel, repeat, several, table } from "/console/dom.js";
import { patch } from "/console/patch.js";

/** @import { Verdict, World } from "./types" */

const view = new Console(byId("console"), "console/");
/** @type {Map<string, number>} */
const seenViolations = new Map();
/** @type {World | null} */
let world = null;
/** @type {"playing" | "finishing" | "ended"} */
let phase = "playing";
/** Set while the demo's own server does not answer. */
let unreachable = false;
/**
 * What came of the last wish for a replica, or under "" for the demo. A replica's row stays that long, so that no other moves under a finger.
 * @type {Map<string, {text: string, refused: boolean, until: number}>}
 */
const outcomes = new Map();

/** @type {Record<string, string>} */
const acknowledgements = { add: "A replica is starting.", stop: "Told to stop.", kill: "Killed.", finish: "" };

/** @type {(text: string, action: string, replica?: string) => HTMLElement} */
function wish(text, action, replica = "") {
  return button(`${action}-${replica}`, text, async () => {
    const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
    const answer = await fetch(`wishes/${action}?${new URLSearchParams({ replica })}`, { method: "POST", headers }).catch(() => null);
    const refusal = answer?.status === 401 ? "Open the address that the demo printed, with what follows the #." : await answer?.text();
    outcomes.set(replica, { text: answer?.ok ? acknowledgements[action] : (refusal ?? "The demo did not answer."), refused: !answer?.ok, until: Date.now() + 6000 });
    if (answer?.ok && action === "finish" && phase === "playing") phase = "finishing";
    draw();
  }, { "aria-label": `${text} ${replica}`.trim() });
}

/** @param {string} name */
function outcomeOf(name) {
  const outcome = outcomes.get(name);
  return html("span", { role: "status", class: outcome?.refused ? "bad" : "faint" }, outcome?.text);
}

/** @type {(world: World, open: boolean) => HTMLElement} */
function fleet({ replicas, limit }, open) {
  for (const [name, { until }] of outcomes) if (until < Date.now()) outcomes.delete(name);
  const names = [...new Set([...(replicas ?? []).map((r) => r.name), ...outcomes.keys()])].filter((name) => name);
  names.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return html("div", { class: "fleet" },
    open && note("Stop lets a replica finish its work and hand over. Kill ends it at once, as a crash would, and the others take over within seconds."),
    open && html("div", { class: "row" }, wish("Add a replica", "add"), wish("Finish and verify", "finish")),
    open && html("p", { id: "wished" }, outcomeOf("")),
    html("div", { class: "head" }, ...names.map((name) => {
      const address = replicas?.find((r) => r.name === name)?.address, steered = open && address && outcomes.get(name)?.refused !== false;
      return html("span", { class: `replica key ${colourOf(name)}`, "data-key": name },
        address ? html("a", { href: `http://${address}/console/`, target: "_blank" }, name) : html("b", {}, name),
        steered && wish("Stop", "stop", name), steered && wish("Kill", "kill", name), outcomes.has(name) && outcomeOf(name));
    })),
    open && replicas?.length === limit && note(`${limit} replicas is the demo's limit.`));
}

/** @type {() => [text: string, tone: string]} */
function health() {
  if (phase === "ended") return ["", ""];
  if (unreachable) return ["The demo does not answer. If it has ended, the terminal has the verdict.", "warn"];
  if (!world) return ["Starting…", "faint"];
  const waiting = several(world.waiting, "event");
  if (!world.replicas) return [`No replica is running, so nothing is checked for now. ${waiting} wait safely in Kafka.`, "warn"];
  if (world.places?.some((p) => !world?.replicas?.some((r) => r.name === p.owner))) return [`Places are moving to another replica. ${waiting} wait safely in Kafka.`, "warn"];
  return [`Healthy: every place is being checked, by ${several(world.replicas.length, "replica")}.`, "good"];
}

/** @type {(world: World, kind: string) => HTMLElement} */
function places(world, kind) {
  return html("div", { class: `places ${kind}` }, ...(world.places ?? []).filter((p) => p.kind === kind).map((p) => {
    const fresh = p.violations > (seenViolations.get(p.name) ?? p.violations);
    seenViolations.set(p.name, p.violations);
    return html("i", { class: `${colourOf(p.owner)} ${fresh ? "fresh" : ""}`, title: `${p.name}: ${p.violations} violations, on ${p.owner || "no replica"}` });
  }));
}

/** @param {World} world */
function feed(world) {
  return panel(`${count(world.violations)} violations in ${count(world.events)} events`,
    table("feed", ["Where", "Rule", "Goods"], (world.feed ?? []).toReversed().map((v, i) =>
      [`${i}`, v.location, html("span", { class: "bad" }, v.rule), v.goods[0] + (v.goods.length > 1 ? ` and ${v.goods.length - 1} more` : "")])));
}

function draw() {
  const step = { playing: world?.step ?? "", finishing: "Finishing the last events, and verifying…", ended: "The demo has ended." }[phase];
  patch(byId("step"), [new Text(step)]);
  const [text, tone] = health();
  patch(byId("health"), [html("span", { class: tone }, text)]);
  if (!world) return;
  patch(byId("world"), [
    phase === "ended" ? note("All replicas have stopped. This is how the world was last seen.") : fleet(world, world.open && phase === "playing"),
    html("div", { class: phase === "ended" ? "pair ended" : "pair" },
      html("div", { class: "map" }, panel("Warehouses", places(world, "warehouse")), panel("Trucks", places(world, "truck")),
        note("Coloured by the replica that holds their state; red for a new violation.")),
      feed(world)),
  ]);
}

/** @param {Verdict | null} verdict */
function end(verdict) {
  phase = "ended";
  if (world && verdict) world = { ...world, events: verdict.events, violations: verdict.violations };
  view.stop();
  draw();
  byId("verdict").hidden = false;
  patch(byId("verdict"), verdict ? [
    html("h2", { class: verdict.failure ? "bad" : "good" }, verdict.failure ? `Failed: ${verdict.failure}` : "Exact: every violation once and in order"),
    note("A plain program has gone through the same events in one pass. Exact means that the replicas reported just the violations that it found."),
    html("dl", {}, ...verdict.lines.map((line) => html("div", {}, html("dt", { class: "faint" }, line.label), html("dd", {}, count(line.count))))),
  ] : [html("h2", { class: "warn" }, "The demo stopped without a verdict. The terminal says why.")]);
}

// The answer comes as the demo ends. A connection that drops says nothing about that.
repeat(() => fetch("verdict", { cache: "no-store" }).then((answer) => answer.json()).then((verdict) => (end(verdict), false), () => true));

repeat(async () => {
  const now = await fetch("world").then((answer) => answer.json()).catch(() => null);
  if (phase !== "ended") [world, unreachable] = [now ?? world, !now];
  draw();
  return phase !== "ended";
});

view.run(() => {});
