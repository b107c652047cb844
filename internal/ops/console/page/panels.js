// The parts of a listener's card that are tables and tiles.

import { ago, colourOf, count, duration, html, nameOf, note, panel, several, table } from "./dom.js";
import { named } from "./replicas.js";
import { handledBy, lagOf, rate, sum } from "./service.js";

/** @import { Card, Handler, Partition, Share, Span, Status, Stuck } from "./types" */

/** @type {(n: number | null) => string} */
const perSecond = (n) => (n === null ? "–" : count(n));

/** @type {(card: Card) => string} */
const asOf = ({ old }) => (old === null ? "" : `, ${ago(old)}`);

/** @type {(card: Card) => HTMLElement | false} */
export const without = ({ missing }) => missing.length > 0 && note(`This leaves out ${missing.map(nameOf).join(", ")}.`);

/** @type {(card: Card, part: HTMLElement) => HTMLElement} */
export function dated({ old }, part) {
  part.classList.toggle("old", old !== null);
  return part;
}

/** @type {(p: Partition) => string} */
const activity = (p) => (p.trouble ? "cannot load" : p.state === "loading" && p.restored > 0 ? `restoring ${Math.floor(p.restored * 100)}%` : p.state === "running" ? "" : p.state);

/**
 * Groups partitions by their topic, which is left unnamed if the listener has only one.
 * @type {(card: Card, some: Partition[]) => [topic: string, partitions: Partition[]][]}
 */
function byTopic({ partitions }, some) {
  const mixed = partitions.some((p) => p.topic !== partitions[0].topic);
  return [...new Set(some.map((p) => p.topic))].map((topic) => [mixed ? topic : "", some.filter((p) => p.topic === topic)]);
}

/** @type {(card: Card, some: Partition[], word: (p: Partition) => string) => string} */
const inWords = (card, some, word) =>
  byTopic(card, some).map(([topic, all]) => `partition${all.length > 1 ? "s" : ""} ${all.map(word).join(", ")}${topic && ` of ${topic}`}`).join("; ");

/** @param {Partition} p */
const tile = (p) => html("div", { class: `tile ${colourOf(p.owner)}`, "data-key": `${p.partition}` },
  html("b", {}, `${p.partition}`),
  html("span", {}, nameOf(p.owner) || "no owner"),
  html("span", {}, p.lag < 0 ? "lag ?" : `lag ${count(p.lag)}`),
  activity(p) && html("em", {}, activity(p)),
  p.state === "loading" && p.restored > 0 && html("progress", { value: p.restored }));

/** @param {Card} card */
export function tiles(card) {
  return dated(card, panel(`Partitions${asOf(card)}`,
    card.partitions.length === 0 && note("None is known yet."),
    ...byTopic(card, card.partitions).flatMap(([topic, all]) => [topic && note(topic), html("div", { class: "tiles" }, ...all.map(tile))])));
}

/** @type {(card: Card, status: Status, action: (id: string, span?: Span) => HTMLElement) => HTMLElement} */
export function owners(card, status, action) {
  const ids = new Set([...card.partitions.map((p) => p.owner), ...status.replicas.map((r) => r.id)].sort());
  const heads = ["Replica", "Owns", "Lag", "Per second", "Parked keys", "Restoring", ...(status.unlocked ? ["Action"] : [])];
  return dated(card, panel(`Who owns what${asOf(card)}`, table("owners", heads, [...ids].map((id) => {
    const span = card.spans.find((s) => s.id === id);
    const owned = card.listener.broadcast && span && id !== status.self ? span.now.partitions : card.partitions.filter((p) => p.owner === id);
    const loading = inWords(card, owned.filter((p) => p.state === "loading"), (p) => `${p.partition} (${p.trouble ? "cannot load" : `${Math.floor(p.restored * 100)}%`})`);
    return [id || " ", named(id, status.self), inWords(card, owned, (p) => `${p.partition}`) || "nothing", owned.some((p) => p.lag < 0) ? "?" : count(lagOf(owned)),
      perSecond(rate(card, span ? [span] : [], handledBy())),
      span ? html("span", { class: span.now.parked ? "bad" : "" }, count(span.now.parked)) : "–",
      span ? loading || "none" : "–", id && action(id, span)];
  }))));
}

/** @param {Card} card */
export function handlers(card) {
  const heads = ["Handler", "Per second", "Handled", "Errors", "Mean time", "99% within"];
  return panel("Handlers", table("handlers", heads, card.listener.routes.map(({ handler: name }) => {
    /** @type {(share: Share) => Handler[]} */
    const of = (share) => share.handlers.filter((h) => h.name === name);
    const now = card.spans.flatMap((span) => of(span.now)), before = card.spans.flatMap((span) => of(span.before));
    /** @type {(all: Handler[], counter: (h: Handler) => number) => number} */
    const total = (all, counter) => sum(all.map(counter));
    // Times are those of the last seconds or, if there was no call in them, of all calls.
    const base = total(before, (h) => h.attempts) < total(now, (h) => h.attempts) ? before : [];
    /** @type {(counter: (h: Handler) => number) => number} */
    const grown = (counter) => total(now, counter) - total(base, counter);
    const attempts = grown((h) => h.attempts), errors = total(now, (h) => h.errors);
    const bound = now[0]?.bounds.find((_, i) => grown((h) => h.within[i] ?? 0) >= 0.99 * attempts);
    return [name, name, perSecond(rate(card, card.spans, handledBy(name))), count(total(now, (h) => h.handled)), html("span", { class: errors ? "bad" : "" }, count(errors)),
      attempts ? duration(grown((h) => h.seconds) / attempts) : "–", attempts ? (bound ? duration(bound) : "longer") : "–"];
  })), without(card), card.departed.length > 0 && note(`The totals no longer count ${card.departed.map(nameOf).join(", ")}, which left.`));
}

/** @type {(card: Card) => HTMLElement | false} */
export function watermarks(card) {
  const all = card.spans.flatMap(({ id, now }) => (now.watermarks ?? []).map((w) => ({ ...w, id })));
  all.sort((a, b) => a.partition - b.partition);
  return all.length > 0 && panel("Watermarks", table("watermarks", ["Partition", "Replica", "Has reached", "Waiting", "Held because"], all.map((w) => [
    `${w.id} ${w.partition}`, `${w.topic}/${w.partition}`, nameOf(w.id), w.at ? new Date(w.at).toISOString() : "nothing yet", count(w.waiting),
    html("span", {}, w.why, w.stuck && html("span", { class: "bad" }, "; the next step waits for a stuck key ", html("code", {}, w.key))),
  ])), without(card));
}

/** @type {(card: Card) => HTMLElement | false} */
export function standbys(card) {
  const lags = card.spans.map(({ id, now }) => ({ id, lag: now.standbyLag ?? null }));
  return lags.some(({ lag }) => lag !== null) && panel("Standbys", table("standbys", ["Replica", "Its copy of the others' state"], lags.map(({ id, lag }) => [
    id, nameOf(id), lag === null ? "is not kept" : lag === 0 ? "is up to date" : `is ${several(lag, "offset")} behind`,
  ])), without(card));
}

/** @type {(card: Card, unlocked: boolean, giveUp: (s: Stuck) => HTMLElement) => HTMLElement} */
export function stuck(card, unlocked, giveUp) {
  const all = card.spans.flatMap(({ id, now }) => now.stuck.map((s) => ({ ...s, id })));
  const parked = sum(card.spans.map((span) => span.now.parked));
  // By their place, so that a row does not move from under the pointer as its failures grow.
  all.sort((a, b) => Number(b.parked) - Number(a.parked) || a.topic.localeCompare(b.topic) || a.partition - b.partition || a.offset - b.offset);
  return panel(parked ? `Stuck keys: ${several(parked, "parked key")}` : "Stuck keys",
    all.length === 0 ? note("None.") : table("stuck", ["Record", "Replica", "Trouble", ...(unlocked ? ["Key", "Payload", "Error", "Action"] : [])], all.map((s) => [
      `${s.id} ${s.topic} ${s.partition} ${s.offset}`, `${s.topic}/${s.partition} at ${s.offset}`, nameOf(s.id),
      html("span", { class: "bad" }, s.failures ? `${s.cause} × ${s.failures}` : `running for over ${duration(s.running)}`, s.parked && ", parked"),
      ...[s.key, s.payload, s.error].map((text) => html("code", {}, text)), s.failures > 0 && giveUp(s),
    ])),
    all.length > 0 && !unlocked && note("Keys, payloads and errors show only with the console token."),
    without(card));
}
