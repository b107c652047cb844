// Draws a listener: topics, handlers, state and outputs, with this replica's rates on the lines.

import { count, svg } from "./dom.js";

/** @typedef {import("./types").Span} Span */
/** @typedef {import("./types").Output} Output */
/** @typedef {{name: string, note: string, kind: string, rate: number}} Box */
/** @typedef {{x: number, y: number}} Point */

const width = 1120, boxWidth = 210, boxHeight = 42, pitch = 54;

/** @type {(span: Span, name: string) => number} */
export function handledPerSecond({ now, before, seconds }, name) {
  const [a, b] = [before, now].map((l) => l.handlers.find((h) => h.name === name)?.handled ?? 0);
  return (b - a) / seconds;
}

/** @type {(span: Span, output: Output) => number} */
function writtenPerSecond({ before, seconds }, output) {
  const earlier = [before.changelog, ...before.outputs].find((o) => o?.topic === output.topic);
  return (output.written - (earlier?.written ?? 0)) / seconds;
}

/** @type {(span: Span) => Box[][]} */
function columnsOf(span) {
  const { topics, handlers, stores, changelog, outputs, partitions } = span.now;
  /** @type {(topic: string) => string} */
  const size = (topic) => {
    const n = partitions.filter((p) => p.topic === topic).length;
    return n ? `${n} partition${n > 1 ? "s" : ""}` : "topic";
  };
  const changes = changelog ? writtenPerSecond(span, changelog) : 0;
  return [
    topics.map((name) => ({ name, note: size(name), kind: "topic", rate: 0 })),
    handlers.map((h) => ({ name: h.name, note: h.takes || "handler", kind: "handler", rate: handledPerSecond(span, h.name) })),
    changelog ? [{ name: stores.join(", "), note: "state", kind: "state", rate: changes }] : [],
    outputs.map((o) => ({ name: o.topic, note: `${count(o.written)} written`, kind: o.exit ? "exit" : "topic", rate: writtenPerSecond(span, o) })),
  ].filter((column) => column.length > 0);
}

/** @type {(from: Point, to: Point, box: Box) => SVGElement} */
function line(from, to, { rate, kind }) {
  const bend = from.x + (to.x - from.x) * 0.3;
  return svg("path", { class: `line ${kind} ${rate > 0 ? "live" : ""}`, d: `M${from.x},${from.y} C${bend},${from.y} ${from.x},${to.y} ${bend + 10},${to.y} H${to.x}` });
}

/** @type {(box: Box, at: Point, rated: boolean) => SVGElement} */
function drawBox({ name, note, kind, rate }, { x, y }, rated) {
  /** @type {(text: string, room: number) => string} */
  const fit = (text, room) => (text.length > room ? `…${text.slice(1 - room)}` : text);
  return svg("g", { class: `box ${kind}` },
    svg("title", {}, `${name} (${note})`),
    svg("rect", { x, y: y - boxHeight / 2, width: boxWidth, height: boxHeight, rx: kind === "handler" ? 18 : 5 }),
    svg("text", { x: x + 14, y: y - 3, class: "name" }, fit(name, 22)),
    svg("text", { x: x + 14, y: y + 13, class: "note" }, fit(note, 28)),
    rated && svg("text", { x: x - 6, y: y - 6, class: "rate" }, `${count(rate)}/s`));
}

/** @param {Span} span */
export function topology(span) {
  const columns = columnsOf(span);
  const height = Math.max(...columns.map((column) => column.length)) * pitch;
  /** @type {(c: number, row: number) => Point} */
  const place = (c, row) => ({
    x: 1 + (c * (width - boxWidth - 2)) / (columns.length - 1),
    y: height / 2 + (row - (columns[c].length - 1) / 2) * pitch,
  });
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, class: "topology", role: "img", "aria-label": "Topology" });
  columns.forEach((column, c) => column.forEach((box, row) => {
    columns[c - 1]?.forEach((source, from) => {
      const start = place(c - 1, from);
      // A handler that is idle sends nothing on.
      const rate = source.kind === "handler" && source.rate === 0 ? 0 : box.rate;
      picture.prepend(line({ x: start.x + boxWidth, y: start.y }, place(c, row), { ...box, rate }));
    });
    picture.append(drawBox(box, place(c, row), c > 0));
  }));
  return picture;
}
