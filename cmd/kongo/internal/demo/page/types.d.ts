// What /world and /verdict answer; see world.go and verdict.go.

export interface World {
  step: string;
  open: boolean;
  limit: number;
  events: number;
  waiting: number;
  violations: number;
  replicas: { name: string; address: string }[] | null;
  places: Place[] | null;
  feed: { location: string; rule: string; goods: string[] }[] | null;
}

export interface Place {
  name: string;
  kind: "truck" | "warehouse";
  owner: string;
  violations: number;
}

export interface Verdict {
  events: number;
  violations: number;
  lines: { label: string; count: number }[];
  failure: string;
}
