// Adds the world, its violations and the visitor's buttons to a replica's console.

import { Console } from "/console/console.js";
import { byId, colourOf, count, html, panel, redraw, repeat, table } from "/console/dom.js";

/** @typedef {import("./types").World} World */

/** @type {Map<string, number>} */
const seenViolations = new Map();
let refusal = "";

/** @type {(text: string, action: string, replica?: string) => HTMLElement} */
function button(text, action, replica = "") {
  const element = html("button", { id: `${action}-${replica}` }, text);
  element.onclick = async () => {
    const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
    const answer = await fetch(`wishes/${action}?${new URLSearchParams({ replica })}`, { method: "POST", headers });
    refusal = answer.status === 401 ? "Open the address that the demo printed, with what follows the #." : await answer.text();
  };
  return element;
}

/** @param {World} world */
function replicas({ replicas, open }) {
  return html("div", { class: "head" },
    ...(replicas ?? []).map(({ name, address }) => html("span", { class: `replica key ${colourOf(name)}` },
      html("a", { href: `http://${address}/console/`, target: "_blank" }, name), open && button("Stop", "stop", name), open && button("Kill", "kill", name))),
    !replicas && html("span", { class: "bad" }, "No replica is running."),
    open && html("span", { class: "actions" }, button("Add a replica", "add"), button("Finish and verify", "finish")));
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
    table("feed", ["Where", "Rule", "Goods"], (world.feed ?? []).toReversed().map((v) =>
      [v.location, html("span", { class: "bad" }, v.rule), v.goods[0] + (v.goods.length > 1 ? ` and ${v.goods.length - 1} more` : "")])));
}

repeat(async () => {
  const world = /** @type {World | null} */ (await fetch("world").then((answer) => answer.json(), () => null));
  byId("step").textContent = world ? world.step : "The demo has ended. Its verdict is in the terminal.";
  if (!world) return;
  redraw(byId("world"), [
    replicas(world),
    ...(refusal ? [html("p", { class: "alert", role: "alert" }, refusal)] : []),
    html("div", { class: "pair" },
      html("div", { class: "map" }, panel("Warehouses", places(world, "warehouse")), panel("Trucks", places(world, "truck")),
        html("p", { class: "faint" }, "Coloured by the replica that holds their state; red for a new violation.")),
      feed(world)),
  ]);
});

new Console(byId("console"), "console/").run(() => {});
