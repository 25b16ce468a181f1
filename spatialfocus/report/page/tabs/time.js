// Events, and the terms that are followed from one window of time to the next.

import { drawSeries } from "../charts.js";
import { data } from "../data.js";
import { byId, changes, fill, inputById, isolated, joined, link } from "../dom.js";
import { boxAround } from "../map/ground.js";
import { WorldMap } from "../map/map.js";
import { ACCENT } from "../map/pane.js";
import { byRate, DOT_NOTE, highestOf, plainly, ratioInWords } from "../map/shading.js";
import { ratesOf } from "../sheets.js";
import { adjust, state } from "../state.js";
import { Table } from "../table.js";
import { amount, happening, MEANING, percent, quoted, town, WORDING } from "../words.js";
import { EVENTS } from "./columns.js";

const { windows, tracks, events } = data.time;
const STEP_MS = Math.max(250, Math.min(900, 12_000 / windows.length));

/** What the state asks for. With no time given, the event's or else the term's busiest.
 * @param {State} view */
function subjectOf(view) {
  const term = view.follow || (tracks[0] ?? events[0]).term;
  const track = tracks.find((one) => one.term === term);
  const event = events.find((one) => one.term === term);
  const asked = windows.findIndex(({ key }) => key === view.time);
  const busiest = d3.maxIndex(track?.steps ?? [], (step) => step?.count ?? 0);
  const usual = event && track?.steps[event.window] ? event.window : busiest;
  return { term, track, event, now: asked < 0 ? usual : asked };
}

/** @type {(subject: ReturnType<typeof subjectOf>) => Promise<import("../map/map.js").Scene>} */
async function scene({ term, track, event, now }) {
  const steps = track?.steps ?? [];
  const path = track ? steps.flatMap((step) => step?.center ?? []) : (event?.stops ?? []);
  const stops = track ? path.filter((step) => step === steps[now]?.center) : path;
  const all = await Promise.all(steps.map((step) => ratesOf(step?.map ?? -1)));
  const rates = track ? all[now] : await ratesOf(event?.map ?? -1);
  // One scale for all the windows, so that they can be compared.
  const highest = d3.quantile(all, 0.8, (one) => one && highestOf(one));
  const shading = rates && byRate(rates, highest);
  const marks = stops.map((stop) => ({ ...stop, name: town(stop.place) }));
  /** @type {Key[]} */
  const keys = [...(shading?.keys ?? []), { shape: "cross", color: ACCENT, label: "its center" }];
  if (path.length > 1) keys.push({ shape: "line", color: ACCENT, label: "its path so far" });
  const soFar = track ? steps.slice(0, now + 1).flatMap((step) => step?.center ?? []) : path;
  return {
    title: `${quoted(term)}, ${track ? windows[now].label : (event?.when ?? "")}`,
    box: boxAround([], path),
    focus: stops[0],
    legend: { ramp: shading?.ramp, keys, note: `Rates are those of this time alone. ${DOT_NOTE}` },
    paint: shading?.paint ?? plainly(),
    annotate(pane) {
      pane.line(
        soFar.map((step) => pane.project(step)),
        { color: ACCENT, width: 2 },
      );
      pane.crosses(marks);
      pane.nameTowns(marks.map(({ name }) => name));
    },
    describe: (spot) =>
      rates?.ratio(spot.index)
        ? `${spot.name}\n${ratioInWords(rates, spot.index)} its overall rate`
        : spot.name,
  };
}

/** @param {ReturnType<typeof subjectOf>} subject */
function inWords({ track, event, now }) {
  const step = track?.steps[now];
  const story = event ? `It ${happening(event)}, ${event.when}.` : "";
  if (!track) return [story || "This report does not follow that term through time.", ""];
  if (!step) return [story, "· Too few people used it then to show where."];
  const where = step.center ? `Centered on ${step.center.place}` : "No clear center";
  return [story, `· ${where}. ${WORDING.uses}: ${amount(step.count)}.`];
}

/** @type {(track: Track) => import("../table.js").Column<number>[]} */
const stepColumns = ({ steps }) => [
  { name: "When", value: (at) => windows[at].label },
  { name: "Center", value: (at) => steps[at]?.center?.place ?? null, meaning: MEANING.center },
  { name: "Latitude", value: (at) => steps[at]?.center?.lat ?? null, savedOnly: true },
  { name: "Longitude", value: (at) => steps[at]?.center?.lon ?? null, savedOnly: true },
  { name: "α", value: (at) => steps[at]?.alpha ?? null, savedOnly: true },
  { name: "How local", value: (at) => steps[at]?.locality ?? null, savedOnly: true },
  {
    name: WORDING.uses,
    value: (at) => steps[at]?.count ?? null,
    number: true,
    meaning: "in that window. Windows may overlap.",
  },
];

/** @type {(track: Track, now: number) => void} */
function drawCharts({ steps }, now) {
  const series = (/** @type {"count" | "locality"} */ name) => steps.map((s) => s?.[name] ?? null);
  drawSeries(byId("count-series"), WORDING.uses, series("count"), now, d3.format("~s"));
  drawSeries(byId("locality-series"), "How local", series("locality"), now, percent);
}

/** The slider and its button. Returns a function that stops the playing. */
function setUpPlayer() {
  const [slider, player] = [inputById("slider"), byId("play")];
  let playing = 0;
  const moveTo = (/** @type {number} */ at) => adjust({ time: windows[at].key });
  const stop = () => {
    clearInterval(playing);
    playing = 0;
    player.textContent = "Play";
  };
  slider.max = `${windows.length - 1}`;
  slider.oninput = () => {
    stop();
    moveTo(+slider.value);
  };
  player.onclick = () => {
    if (playing) return stop();
    if (slider.value === slider.max) moveTo(0);
    player.textContent = "Pause";
    playing = setInterval(() => {
      if (state.tab !== "time" || slider.value === slider.max) stop();
      else moveTo(+slider.value + 1);
    }, STEP_MS);
  };
  return stop;
}

export function setUp() {
  const [map, slider, stop] = [new WorldMap(byId("time-map")), inputById("slider"), setUpPlayer()];
  /** @type {Table<TermEvent>} */
  const list = new Table(byId("event-table"), { first: 30 });
  list.show("Events", EVENTS, events);
  /** @type {Table<number>} */
  const table = new Table(byId("step-table"), { first: 5 });
  const followed = tracks.map(({ term }) => link(term, { tab: "time", follow: term, time: "" }));
  fill(
    byId("followed"),
    followed.length > 0 && "Followed step by step: ",
    ...joined(followed, " · "),
  );
  fill(byId("series-note"), `How local: ${MEANING.locality}`);
  const [isNew, isNewTerm, isNewOnMap] = [changes(), changes(), changes()];
  let latest = subjectOf(state);
  new ResizeObserver(() => latest.track && drawCharts(latest.track, latest.now)).observe(
    byId("time-map"),
  );

  return async (/** @type {State} */ view) => {
    const subject = subjectOf(view);
    const { term, track, now } = subject;
    if (!isNew(term, now)) return;
    latest = subject;
    const [story, moment] = inWords(subject);
    fill(byId("time-name"), "“", isolated(term), "”");
    fill(byId("time-verdict"), story);
    fill(byId("moment"), moment);
    byId("player").hidden = byId("steps").hidden = !track;
    if (isNewTerm(term)) {
      stop();
      list.mark((event) => event.term === term);
      if (track) table.show(`${term} through time`, stepColumns(track), [...windows.keys()]);
    }
    if (track) {
      Object.assign(slider, { value: `${now}`, ariaValueText: windows[now].label });
      fill(byId("window"), windows[now].label);
      table.mark((at) => at === now);
      drawCharts(track, now);
    }
    const drawn = await scene(subject);
    if (latest === subject) map.show(drawn, !isNewOnMap(term));
  };
}
