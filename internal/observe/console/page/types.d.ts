// What /console/status answers; see status.go.

export interface Status {
  service: string;
  version: string;
  replica: string;
  at: number;
  lockable: boolean;
  unlocked: boolean;
  listeners: Listener[];
}

export interface Listener {
  group: string;
  exactlyOnce: boolean;
  paused: boolean;
  notReady: string;
  unreachable: string;
  topics: string[];
  handlers: Handler[];
  stores: string[];
  changelog: Output | null;
  outputs: Output[];
  partitions: Partition[];
  stuck: Stuck[];
}

export interface Handler {
  name: string;
  takes: string;
  handled: number;
  errors: number;
  attempts: number;
  seconds: number;
  bounds: number[];
  within: number[];
}

export interface Output {
  topic: string;
  exit: boolean;
  written: number;
}

export interface Partition {
  topic: string;
  partition: number;
  owner: string;
  lag: number;
  state: string;
  restored: number;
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

/** A listener now and a few seconds ago, for rates. */
export interface Span {
  now: Listener;
  before: Listener;
  seconds: number;
}

export interface Sample {
  at: number;
  lag: number;
}
