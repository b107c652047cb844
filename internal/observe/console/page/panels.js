// The parts of a listener's card, besides its topology.

import { colourOf, count, duration, html, panel, svg, table } from "./dom.js";
import { handledPerSecond } from "./topology.js";

/** @typedef {import("./types").Listener} Listener */
/** @typedef {import("./types").Partition} Partition */
/** @typedef {import("./types").Sample} Sample */

/** @type {(p: Partition, named: boolean) => HTMLElement} */
function tile(p, named) {
  const restoring = p.state === "loading" && p.restored > 0;
  const note = restoring ? `restoring ${Math.floor(p.restored * 100)}%` : p.state && p.state !== "running" ? p.state : "";
  return html("div", { class: `tile ${colourOf(p.owner)}`, title: `${p.topic}/${p.partition}: ${p.owner || "no owner"}` },
    html("b", {}, named ? `${p.topic}/${p.partition}` : `${p.partition}`),
    html("span", {}, p.lag < 0 ? "lag ?" : `lag ${count(p.lag)}`),
    note && html("em", {}, note),
    restoring && html("progress", { value: p.restored }));
}

/** @type {(l: Listener, replica: string) => HTMLElement} */
export function partitions(l, replica) {
  const owners = [...new Set(l.partitions.map((p) => p.owner))].sort();
  const named = l.partitions.some((p) => p.topic !== l.partitions[0].topic);
  return panel("Partitions",
    l.partitions.length === 0 && html("p", { class: "faint" }, "None is known yet."),
    html("div", { class: "tiles" }, ...l.partitions.map((p) => tile(p, named))),
    html("div", { class: "legend" }, ...owners.map((owner) =>
      html("span", { class: `key ${colourOf(owner)}` }, `${owner || "no owner"}${owner === replica ? " (this one)" : ""}`))));
}

/** @param {Sample[]} samples */
export function lagChart(samples) {
  const last = samples.at(-1);
  if (!last) return panel("Lag of the group", html("p", { class: "faint" }, "Not known yet."));
  const width = 540, height = 130, top = Math.max(10, ...samples.map((s) => s.lag));
  const from = Math.min(samples[0].at, last.at - 30_000);
  const points = samples.map((s) => [(width * (s.at - from)) / (last.at - from), height - 1 - ((height - 18) * s.lag) / top]);
  return panel(`Lag of the group: ${count(last.lag)}`,
    svg("svg", { viewBox: `0 0 ${width} ${height + 16}`, class: "lag", role: "img", "aria-label": "Lag over time" },
      svg("path", { class: "rule", d: `M0,17H${width}M0,${height}H${width}` }),
      svg("polygon", { points: `${points[0][0]},${height} ${points.join(" ")} ${width},${height}` }),
      svg("polyline", { points: points.join(" ") }),
      svg("text", { x: 0, y: 12 }, count(top)),
      svg("text", { x: 0, y: height + 14 }, `${Math.round((last.at - from) / 1000)} s ago`),
      svg("text", { x: width, y: height + 14, "text-anchor": "end" }, "now")));
}

/** @param {import("./types").Span} span */
export function handlers(span) {
  return panel("Handlers on this replica", table("handlers", ["Handler", "Per second", "Handled", "Errors", "Mean time", "99% within"],
    span.now.handlers.map((h) => {
      const earlier = span.before.handlers.find((other) => other.name === h.name);
      // Times are those of the last seconds or, if there was no call in them, of all calls.
      const base = earlier && earlier.attempts < h.attempts ? earlier : { attempts: 0, seconds: 0, within: h.within.map(() => 0) };
      const attempts = h.attempts - base.attempts;
      const bound = h.bounds.find((_, i) => h.within[i] - base.within[i] >= 0.99 * attempts);
      return [h.name, count(handledPerSecond(span, h.name)), count(h.handled), html("span", { class: h.errors ? "bad" : "" }, count(h.errors)),
        attempts ? duration((h.seconds - base.seconds) / attempts) : "–", attempts ? (bound ? duration(bound) : "longer") : "–"];
    })));
}

/** @type {(l: Listener, unlocked: boolean, giveUp: (s: import("./types").Stuck) => HTMLElement) => HTMLElement} */
export function stuck(l, unlocked, giveUp) {
  if (l.stuck.length === 0) return panel("Stuck keys", html("p", { class: "faint" }, "None on this replica."));
  return panel("Stuck keys",
    table("stuck", ["Record", "Trouble", ...(unlocked ? ["Key", "Payload", "Error", "Action"] : [])], l.stuck.map((s) => [
      `${s.topic}/${s.partition} at ${s.offset}`,
      html("span", { class: "bad" }, s.failures ? `${s.cause} × ${s.failures}` : `running for over ${duration(s.running)}`, s.parked ? ", parked" : ""),
      ...(unlocked ? [s.key, s.payload, s.error].map((text) => html("code", {}, text)) : []),
      ...(unlocked ? [s.failures ? giveUp(s) : ""] : []),
    ])),
    !unlocked && html("p", { class: "faint" }, "Keys, payloads and errors show only with the console token."));
}
