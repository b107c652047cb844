// What the console's routes answer; see status.go, report.go, waiting.go, letters.go, state.go and compare.go.

export interface Status {
  service: string;
  self: string;
  lockable: boolean;
  unlocked: boolean;
  replicas: Replica[];
  listeners: Listener[];
  shadow: string;
  shadows: string[];
}

export interface Freshness {
  age: number;
  trouble: string;
}

export interface Replica extends Freshness {
  id: string;
  unasked: string;
  report: Report | null;
}

export interface Report {
  version: string;
  started: number;
  at: number;
  notReady: string;
  shares: Share[];
}

export interface Share {
  group: string;
  paused: boolean;
  parked: number;
  partitions: Partition[];
  handlers: Handler[];
  written: Record<string, number>;
  stuck: Stuck[];
  watermarks?: Watermark[];
  standbyLag?: number | null;
}

export interface Watermark {
  topic: string;
  partition: number;
  at: number;
  why: string;
  waiting: number;
  stuck: boolean;
  key: string;
}

export interface Listener extends Freshness {
  group: string;
  exactlyOnce: boolean;
  broadcast: boolean;
  topics: string[];
  routes: { handler: string; takes: string; topics: string[] | null }[];
  stores: string[];
  changelog: string;
  outputs: { topic: string; exit: boolean }[];
  partitions: Partition[];
  letters: Waiting[];
}

export interface Handler {
  name: string;
  handled: number;
  errors: number;
  attempts: number;
  seconds: number;
  bounds: number[];
  within: number[];
}

export interface Partition {
  topic: string;
  partition: number;
  owner: string;
  lag: number;
  state: string;
  restored: number;
  /** Why it cannot be loaded, if so. */
  trouble: string;
}

export interface Stuck {
  topic: string;
  partition: number;
  offset: number;
  failures: number;
  cause: string;
  running: number;
  parked: boolean;
  key: string;
  payload: string;
  error: string;
}

export interface Waiting extends Freshness {
  topic: string;
  count: number;
  partial: boolean;
  causes: Record<string, number>;
}

export interface Listing {
  letters: Letter[];
  total: number;
  skipped: number;
  perPage: number;
  ends: Record<string, number> | null;
}

export interface Letter {
  id: string;
  time: string;
  key: string;
  cause: string;
  message: string;
  value: string;
  undecoded: string;
}

export interface KeyState {
  entries: { store: string; field: string; value: string }[];
  total: number;
}

export interface Compared {
  topic: string;
  same: number;
  different: number;
  missing: number;
  extra: number;
  skipped?: boolean;
  unpaired?: boolean;
  typed: boolean;
  first: Difference[];
}

export interface Difference {
  kind: "different" | "missing" | "extra";
  key: string;
  production?: string;
  shadow?: string;
  changes: { path: string; production: string; shadow: string }[];
  more: number;
}

// What the page makes of that; see service.js.

/** One replica's share of a listener, now and a few seconds ago. */
export interface Span {
  id: string;
  now: Share;
  before: Share;
  seconds: number;
}

/** A listener across the service. */
export interface Card {
  listener: Listener;
  /** The age in milliseconds of what Kafka has said, if that is old. */
  old: number | null;
  /** Set while the replica that serves the page does not answer. */
  silent: boolean;
  partitions: Partition[];
  /** Of the replicas that answer, and the ids of the others. */
  spans: Span[];
  missing: string[];
  departed: string[];
}

export interface Sample {
  at: number;
  lag: number;
  afterSilence: boolean;
}
