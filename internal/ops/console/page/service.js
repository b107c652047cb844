// Puts the answers of Kafka and of the replicas together, and knows how old each is.

/** @import { Card, Freshness, Listener, Partition, Report, Sample, Share, Span, Status } from "./types" */

/** The page asks every second. A replica that has not answered for this long is taken to be down. */
const silentAfter = 2400;
/** What the replica passes on is old after this long. */
export const oldAfter = 3500;
/** A replica that has left is still listed for this long. */
const departedStays = 300_000;
const ratesOver = 4, lagSamples = 600;

export class Service {
  /** @type {Status | null} */
  status = null;
  /** Set while the latest request has failed. */
  failed = false;
  // The wall clock, unlike the monotonic one, goes on while a laptop sleeps.
  #received = Date.now();
  /** @type {Map<string, Report[]>} */
  #reports = new Map();
  /** @type {Map<string, Sample[]>} */
  #lags = new Map();

  /**
   * When each of the replicas that have left was last listed.
   * @type {Map<string, number>}
   */
  departed = new Map();

  /** @param {Status} status */
  remember(status) {
    for (const { id } of this.status?.replicas ?? []) this.departed.set(id, this.#received);
    for (const [id, at] of this.departed) if (status.replicas.some((r) => r.id === id) || Date.now() - at > departedStays) this.departed.delete(id);
    const afterSilence = this.silent;
    [this.status, this.failed, this.#received] = [status, false, Date.now()];
    this.#reports = new Map(status.replicas.map(({ id, report }) => {
      // Counters start again with the process, and a rate across a gap would be made up.
      const usable = (this.#reports.get(id) ?? []).filter((r) =>
        report && r.started === report.started && r.at < report.at && report.at - r.at < 2000 * ratesOver);
      return [id, report ? [...usable.slice(-ratesOver), report] : []];
    }));
    for (const l of status.listeners.filter((l) => this.isFresh(l) && lagIsKnown(l.partitions))) {
      const sample = { at: this.#received - l.age, lag: lagOf(l.partitions), afterSilence };
      this.#lags.set(l.group, [...this.lags(l).filter((s) => s.at < sample.at - 200).slice(-lagSamples), sample]);
    }
  }

  get sinceAnswer() {
    return Date.now() - this.#received;
  }

  get silent() {
    return this.failed || this.sinceAnswer > silentAfter;
  }

  /** @param {Freshness} f */
  isFresh(f) {
    return !this.silent && !f.trouble && f.age >= 0 && f.age < oldAfter;
  }

  /** @param {Freshness} f */
  ageOf(f) {
    return f.age + this.sinceAnswer;
  }

  /** @param {Listener} l */
  lags(l) {
    return this.#lags.get(l.group) ?? [];
  }

  /** @type {(listener: Listener) => Card} */
  card = (listener) => {
    /** @type {Span[]} */
    const spans = [];
    const missing = [];
    for (const replica of this.status?.replicas ?? []) {
      const reports = this.#reports.get(replica.id) ?? [], last = reports.at(-1);
      const [before, now] = [reports[0], last].map((r) => r?.shares.find((s) => s.group === listener.group));
      // While nothing answers, the page shows the last status as a whole, and says so.
      if (!last || replica.trouble || replica.age >= oldAfter) missing.push(replica.id);
      else if (now && before) spans.push({ id: replica.id, now, before, seconds: (last.at - reports[0].at) / 1000 });
    }
    const old = this.isFresh(listener) || listener.age < 0 ? null : this.ageOf(listener);
    const owners = spans.filter((span) => !listener.broadcast || span.id === this.status?.self);
    return { listener, old, silent: this.silent, partitions: withOwners(listener.partitions, owners), spans, missing, departed: [...this.departed.keys()] };
  };
}

/**
 * A replica knows its own partitions better than Kafka, which names no owners during a rebalance.
 * @type {(known: Partition[], spans: Span[]) => Partition[]}
 */
function withOwners(known, spans) {
  const all = new Map(known.map((p) => [`${p.topic}/${p.partition}`, { ...p, state: "" }]));
  for (const { id, now } of spans) {
    for (const p of now.partitions) {
      const place = `${p.topic}/${p.partition}`;
      all.set(place, { ...p, owner: id, lag: all.get(place)?.lag ?? -1 });
    }
  }
  return [...all.values()].sort((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition);
}

/** @type {(numbers: number[]) => number} */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @type {(partitions: Partition[]) => boolean} */
export const lagIsKnown = (partitions) => partitions.length > 0 && partitions.every((p) => p.lag >= 0);

/** @type {(partitions: Partition[]) => number} */
export const lagOf = (partitions) => sum(partitions.map((p) => Math.max(0, p.lag)));

/**
 * Returns how fast a counter grows on those replicas together, or null if that is not known.
 * @type {(card: Card, spans: Span[], counter: (share: Share) => number) => number | null}
 */
export function rate(card, spans, counter) {
  const measured = spans.filter((span) => span.seconds > 0);
  return card.silent || measured.length === 0 ? null : sum(measured.map((span) => (counter(span.now) - counter(span.before)) / span.seconds));
}

/** @type {(name?: string) => (share: Share) => number} */
export const handledBy = (name) => (share) => sum(share.handlers.filter((h) => !name || h.name === name).map((h) => h.handled));
