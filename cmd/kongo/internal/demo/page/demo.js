// Adds the world, its violations and the visitor's buttons to a replica's console.

import { Console } from "/console/console.js";
import { button, byId, colourOf, count, html, note, panel, repeat, table, warning } from "/console/dom.js";
import { patch } from "/console/patch.js";

/** @import { Verdict, World } from "./types" */

const view = new Console(byId("console"), "console/");
/** @type {Map<string, number>} */
const seenViolations = new Map();
/** @type {World | null} */
let world = null;
/** @type {"playing" | "finishing" | "ended"} */
let phase = "playing";
let refusal = "";

/** @type {(text: string, action: string, replica?: string) => HTMLElement} */
function wish(text, action, replica = "") {
  return button(`${action}-${replica}`, text, async () => {
    const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
    const answer = await fetch(`wishes/${action}?${new URLSearchParams({ replica })}`, { method: "POST", headers }).catch(() => null);
    refusal = answer?.status === 401 ? "Open the address that the demo printed, with what follows the #." : ((await answer?.text()) ?? "");
    if (answer?.ok && action === "finish" && phase === "playing") phase = "finishing";
    draw();
  }, { "aria-label": `${text} ${replica}`.trim() });
}

/** @type {(world: World, open: boolean) => HTMLElement} */
function replicas({ replicas, limit }, open) {
  return html("div", { class: "head" },
    ...(replicas ?? []).map(({ name, address }) => html("span", { class: `replica key ${colourOf(name)}`, "data-key": name },
      html("a", { href: `http://${address}/console/`, target: "_blank" }, name), open && wish("Stop", "stop", name), open && wish("Kill", "kill", name))),
    !replicas && html("span", { class: "bad" }, "No replica is running."),
    open && html("span", { class: "actions row" },
      replicas?.length === limit && note(`${limit} replicas is the demo's limit.`), wish("Add a replica", "add"), wish("Finish and verify", "finish")));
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
  if (!world) return;
  patch(byId("world"), [
    phase === "ended" ? note("All replicas have stopped. This is how the world was last seen.") : replicas(world, world.open && phase === "playing"),
    refusal && phase === "playing" ? warning(refusal) : new Text(),
    html("div", { class: phase === "ended" ? "pair ended" : "pair" },
      html("div", { class: "map" }, panel("Warehouses", places(world, "warehouse")), panel("Trucks", places(world, "truck")),
        note("Coloured by the replica that holds their state; red for a new violation.")),
      feed(world)),
  ]);
}

/** @param {Verdict | null} verdict */
function end(verdict) {
  phase = "ended";
  view.stop();
  draw();
  byId("verdict").hidden = false;
  patch(byId("verdict"), verdict ? [
    html("h2", { class: verdict.failure ? "bad" : "good" }, verdict.failure ? `Failed: ${verdict.failure}` : "Exact: every violation once and in order"),
    html("dl", {}, ...verdict.lines.map((line) => html("div", {}, html("dt", { class: "faint" }, line.label), html("dd", {}, count(line.count))))),
  ] : [html("h2", { class: "warn" }, "The demo stopped without a verdict. The terminal says why.")]);
}

fetch("verdict", { cache: "no-store" }).then((answer) => answer.json()).then(end, () => end(null));

repeat(async () => {
  world = await fetch("world").then((answer) => answer.json()).catch(() => world);
  draw();
  return phase !== "ended";
});

view.run(() => {});
