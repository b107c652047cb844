// The lag of a group since the page was opened. Where it was not known, there is no line.

import { ago, count, html, note, panel, svg } from "./dom.js";
import { dated } from "./panels.js";
import { lagIsKnown, oldAfter } from "./service.js";

/** @import { Card, Sample } from "./types" */

const width = 540, height = 120;

/** @type {(samples: Sample[]) => Sample[][]} */
function unbroken(samples) {
  /** @type {Sample[][]} */
  const runs = [];
  samples.forEach((sample, i) => {
    if (i === 0 || sample.afterSilence || sample.at - samples[i - 1].at > oldAfter) runs.push([]);
    runs[runs.length - 1].push(sample);
  });
  return runs;
}

/** @type {(card: Card, samples: Sample[]) => HTMLElement} */
export function lagChart(card, samples) {
  const last = samples.at(-1), now = Date.now();
  if (!last) return panel("Lag of the group", note("Not known yet."));
  const top = Math.max(10, ...samples.map((s) => s.lag)), from = Math.min(samples[0].at, now - 30_000);
  /** @type {(s: Sample) => number[]} */
  const place = (s) => [(width * (s.at - from)) / (now - from), height - 2 - ((height - 4) * s.lag) / top].map((n) => Math.round(n * 10) / 10);
  const title = card.old === null && lagIsKnown(card.listener.partitions) ? `Lag of the group: ${count(last.lag)}` : `Lag of the group: unknown (was ${count(last.lag)}, ${ago(now - last.at)})`;
  return dated(card, panel(title,
    html("div", { class: "axis" }, count(top)),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", class: "lag", role: "img", "aria-label": "Lag over time" },
      ...unbroken(samples).map((run) => {
        const points = run.map(place);
        return svg("g", {},
          svg("polygon", { points: `${points[0][0]},${height} ${points.join(" ")} ${points[points.length - 1][0]},${height}` }),
          svg("polyline", { points: `${points[0]} ${points.join(" ")}` }));
      })),
    html("div", { class: "axis" }, html("span", {}, ago(now - from)), html("span", {}, "now"))));
}
