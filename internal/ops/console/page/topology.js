// Draws a listener: topics, handlers, state and outputs, with the service's rates on the lines.

import { count, html, several, svg } from "./dom.js";
import { without } from "./panels.js";
import { handledBy, rate } from "./service.js";

/** @import { Card } from "./types" */
/** @typedef {{name: string, note: string, kind: string, rate: number | null, sources?: string[] | null, partial?: boolean}} Box */
/** @typedef {{x: number, y: number}} Point */

const width = 1120, boxWidth = 210, boxHeight = 42, pitch = 54;

/** @type {(card: Card) => Box[][]} */
function columnsOf(card) {
  const { topics, routes, stores, changelog, outputs, letters } = card.listener;
  /** @type {(topic: string) => number | null} */
  const written = (topic) => rate(card, card.spans, (share) => share.written[topic] ?? 0);
  /** @type {(topic: string) => string} */
  const size = (topic) => {
    const n = card.partitions.filter((p) => p.topic === topic.split("/").at(-1)).length;
    return n ? several(n, "partition") : "topic";
  };
  /** @type {(output: {topic: string, exit: boolean}) => Box} */
  const output = ({ topic, exit }) => {
    const waiting = letters.find((w) => w.topic === topic.split("/").at(-1) && w.age >= 0 && !w.trouble);
    const note = waiting ? `${count(waiting.count)} waiting` : exit ? "failed records" : "output";
    return { name: topic, note, kind: waiting?.count ? "exit waiting" : exit ? "exit" : "topic", rate: written(topic) };
  };
  return [
    topics.map((name) => ({ name, note: size(name), kind: "topic", rate: null })),
    routes.map((r) => ({ name: r.handler, note: r.takes || "handler", kind: "handler", rate: rate(card, card.spans, handledBy(r.handler)), sources: r.topics })),
    changelog ? [{ name: stores.join(", "), note: "state", kind: "state", rate: written(changelog) }] : [],
    outputs.map(output),
  ].filter((column) => column.length > 0).map((column) => column.map((box) => ({ ...box, partial: card.missing.length > 0 })));
}

/** @type {(box: Box) => string} */
const label = ({ rate, partial }) => (rate === null ? "" : `${partial ? "≥ " : ""}${count(rate)}/s`);

/** @type {(from: Point, to: Point, box: Box) => SVGElement} */
function line(from, to, { rate, kind }) {
  const bend = from.x + (to.x - from.x) * 0.3;
  return svg("path", { class: `line ${kind} ${rate ? "live" : ""}`, d: `M${from.x},${from.y} C${bend},${from.y} ${from.x},${to.y} ${bend + 10},${to.y} H${to.x}` });
}

/** @type {(box: Box, at: Point) => SVGElement} */
function drawBox(box, { x, y }) {
  const { name, note, kind } = box;
  /** @type {(text: string, room: number) => string} */
  const fit = (text, room) => (text.length > room ? `…${text.slice(1 - room)}` : text);
  return svg("g", { class: `box ${kind}` },
    svg("title", {}, `${name} (${note})`),
    svg("rect", { x, y: y - boxHeight / 2, width: boxWidth, height: boxHeight, rx: kind === "handler" ? 18 : 5 }),
    svg("text", { x: x + 14, y: y - 3, class: "name" }, fit(name, 22)),
    svg("text", { x: x + 14, y: y + 13, class: "note" }, fit(note, 28)),
    svg("text", { x: x - 6, y: y - 6, class: "rate" }, label(box)));
}

/** @param {Box[][]} columns */
function diagram(columns) {
  const height = Math.max(...columns.map((column) => column.length)) * pitch;
  /** @type {(c: number, row: number) => Point} */
  const place = (c, row) => ({
    x: 1 + (c * (width - boxWidth - 2)) / Math.max(1, columns.length - 1),
    y: height / 2 + (row - (columns[c].length - 1) / 2) * pitch,
  });
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Topology" });
  columns.forEach((column, c) => column.forEach((box, row) => {
    columns[c - 1]?.forEach((source, from) => {
      if (box.sources && !box.sources.includes(source.name)) return;
      const start = place(c - 1, from);
      // A handler that is idle sends nothing on.
      const rate = source.kind === "handler" && source.rate === 0 ? 0 : box.rate;
      picture.prepend(line({ x: start.x + boxWidth, y: start.y }, place(c, row), { ...box, rate }));
    });
    picture.append(drawBox(box, place(c, row)));
  }));
  return picture;
}

/**
 * The style sheet shows the diagram, or in a narrow window the same boxes without lines.
 * @param {Card} card
 */
export function topology(card) {
  const columns = columnsOf(card);
  return html("div", { class: "topology" },
    diagram(columns),
    html("ol", {}, ...columns.map((column) => html("li", {}, ...column.map((box) =>
      html("div", { class: `box ${box.kind}` }, html("b", {}, box.name), html("span", { class: "faint" }, box.note), html("span", {}, label(box))))))),
    without(card));
}
