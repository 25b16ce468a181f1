// What the Python side writes into the page, and the shapes that the modules pass about.

/** West, south, east and north, in degrees. */
type Box = [number, number, number, number];
/** Rings of whole steps east and north, each from the corner before. */
type Rings = number[][];
/** A column of texts that repeat. Code -1 is no text. */
type Coded = { names: string[]; codes: number[] };
type Maybe = number | null;
type Position = { lat: number; lon: number };
type Named = Position & { place: string };

interface Report {
  title: string;
  summary: {
    counted: "rows" | "users" | "table" | "index";
    unit: "word" | "phrase" | "query";
    byArea: boolean;
    total: number;
    places: number;
    cellSize: number;
    fitted: number;
    regional: number;
    undrawn: number;
    minUsers: number;
    minCount: number;
    maxQ: number;
    levelKm: number;
    radiusKm: number;
    mostPlaces: number;
    period: string | null;
  };
  colors: { terms: string[]; index: string[]; overallAt: number };
  ground: {
    box: Box;
    insets: { name: string; box: Box }[];
    stepsPerDegree: number;
    land: Rings[];
    spacing: number;
    spots: { lat: number[]; lon: number[]; total: Maybe[]; name: Coded; shape: (Rings | null)[] };
    towns: { name: string[]; lat: number[]; lon: number[] };
  };
  terms: Record<"locality" | "share" | "lift" | "explained" | "q", Maybe[]> &
    Record<"count" | "pattern" | "map", number[]> & { term: string[]; home: Coded };
  centers: Record<"radius" | "alpha" | "low" | "high", Maybe[]> &
    Record<"term" | "lat" | "lon" | "capped", number[]> & { place: Coded };
  patterns: { list: Pattern[]; ofSpot: number[] };
  highlights: number[];
  rivals: number[];
  places: Place[];
  time: { windows: TimeWindow[]; tracks: Track[]; events: TermEvent[] };
}

/** Several maps, packed as report/sheets.py describes. */
type Sheet = { first: number; perDoubling: number; lowest: number; runs: string; details: string };
type Curve = Record<"km" | "rate" | "low" | "high" | "lineKm" | "line", number[]>;
type Details = { spots: number[]; counts: number[]; curves: Curve[] };
type Pattern = {
  home: string;
  terms: number;
  count: number;
  map: number;
  top: string[];
  local: string[];
};
type PlaceTerm = [term: string, count: number, expected: number, lift: number];
type Place = Position & {
  name: string;
  spot: number;
  within: Maybe;
  total: Maybe;
  terms: PlaceTerm[];
};
type TimeWindow = { key: string; label: string; short: string };
type Step = { center: Named | null; count: number; alpha: Maybe; locality: Maybe; map: number };
type Track = { term: string; steps: (Step | null)[] };
type TermEvent = {
  term: string;
  kind: string;
  when: string;
  window: number;
  count: number;
  stops: Named[];
  /** Before and after, where it had one. */
  homes: (string | null)[];
  map: number;
};

type Center = Named & Record<"radius" | "alpha" | "low" | "high", Maybe> & { capped: boolean };
type Term = Record<"locality" | "share" | "lift" | "explained" | "q", Maybe> & {
  rank: number;
  term: string;
  count: number;
  home: string | null;
  pattern: number;
  map: number;
  centers: Center[];
};
/** A cell or an area of the map. `y` is its latitude as the projection has it. */
type Spot = Position & { y: number; index: number; total: Maybe; name: string };

interface State {
  tab: string;
  term: string;
  pattern: string;
  place: string;
  /** Null until the reader has chosen. */
  rivals: string[] | null;
  follow: string;
  time: string;
  search: string;
  /** A column's key, after a minus sign if it falls. */
  sort: string;
  statistics: boolean;
}

type Key = { color: string; label: string; shape?: "cross" | "ring" | "line" };
type Ramp = { title: string; colors: string[]; ticks: { at: number; label: string }[] };
type Legend = { ramp?: Ramp; keys: Key[]; note: string };
