// The table of the service's replicas.

import { ago, colourOf, html, nameOf, note, table } from "./dom.js";

/** @import { Service } from "./service.js" */
/** @import { Replica, Status } from "./types" */

/** @type {(id: string, self: string) => HTMLElement} */
export const named = (id, self) =>
  html("span", { class: `key ${colourOf(id)}`, title: id }, id ? nameOf(id) : "no owner", id === self && " (this one)");

/** @type {(service: Service, r: Replica) => [state: string, tone: string, reason: string]} */
function stateOf(service, r) {
  const last = r.age < 0 ? "" : `Last heard from ${ago(service.ageOf(r))}. `;
  if (service.silent) return ["unknown", "faint", last];
  if (r.unasked) return ["not asked", "faint", ""];
  if (r.trouble) return ["does not answer", "bad", last + r.trouble];
  if (!r.report || !service.isFresh(r)) return ["being asked", "faint", last];
  const unloaded = r.report.shares.flatMap((share) => share.partitions).find((p) => p.trouble);
  if (unloaded) return ["cannot load a partition", "bad", `${unloaded.topic}/${unloaded.partition}: ${unloaded.trouble}`];
  return r.report.notReady ? ["not ready", "warn", r.report.notReady] : ["ready", "good", ""];
}

/** @type {(id: string, name: HTMLElement, state: [state: string, tone: string, reason: string], version?: string) => [string, HTMLElement, HTMLElement, string]} */
const row = (id, name, [state, tone, reason], version) =>
  [id, name, html("span", {}, html("span", { class: `badge ${tone}` }, state), " ", html("span", { class: "reason" }, reason)), version || "–"];

/** @type {(service: Service, status: Status) => HTMLElement} */
export function replicas(service, status) {
  const unasked = status.replicas.find((r) => r.unasked)?.unasked;
  return html("section", { id: "replicas", class: service.silent ? "old" : "" },
    html("h2", {}, "Replicas"),
    table("replicas", ["Replica", "State", "Version"], [
      ...status.replicas.map((r) => row(r.id, named(r.id, status.self), stateOf(service, r), r.report?.version)),
      ...[...service.departed].map(([id, at]) =>
        row(id, html("span", { class: "key owner-none" }, nameOf(id)), ["left", "faint", `It was last in the group ${ago(Date.now() - at)}.`])),
    ]),
    unasked && note(`Kafka says what every replica owns. The rest is missing for those that were not asked: ${unasked}.`),
    !service.silent && status.listeners.some((l) => l.trouble) && note("This list comes from Kafka, so it may be out of date."));
}
