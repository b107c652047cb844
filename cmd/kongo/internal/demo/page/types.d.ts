// What /world answers; see world.go.

export interface World {
  step: string;
  open: boolean;
  events: number;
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
