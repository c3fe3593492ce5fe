// Placement rate and latency over time. The pointer or the arrow keys read off an earlier moment.

import { byId, h, render } from "./dom.js";
import { duration, number } from "./format.js";

/** @import { Child } from "./dom.js" */

/** A chart spans the shortest of these that holds all that is known. */
const spansInSeconds = [60, 120, 300, 600];
/** The present rate is a mean over so many periods, which keeps it from flickering. */
const recentPeriods = 5;

let periods = /** @type {Period[]} */ ([]);
let periodSeconds = 1;
let slots = 1;
/** How many periods ago the moment that is pointed at was. */
let pointed = /** @type {number | undefined} */ (undefined);

/** @param {Overview} overview */
export function showActivity(overview) {
  periods = (overview.activity ?? []).toReversed();
  periodSeconds = overview.periodSeconds;
  slots = spansInSeconds.map((span) => span / periodSeconds).find((n) => n >= periods.length) ?? periods.length;
  draw();
}

function draw() {
  const rates = periods.map(({ placements = 0 }) => placements / periodSeconds);
  const recent = pointed === undefined ? rates.slice(0, recentPeriods) : rates.slice(pointed, pointed + 1);
  const rate = recent.reduce((sum, one) => sum + one / recent.length, 0);
  const peak = roundUp(Math.max(1, ...rates));
  const bars = rates.map((one, age) => (one ? `M${slots - age - 0.88} 1h.76v${-one / peak}h-.76z` : ""));
  chart("rate", "Placements", [number(Math.round(rate * 10) / 10), h("small", {}, "a second")], number(peak), "0", [
    h("path.bars", { d: bars.join("") }),
  ]);

  // Latencies run from a millisecond to hours, so their scale is logarithmic.
  const known = periods.flatMap(({ p50Seconds, p99Seconds }) =>
    p50Seconds && p99Seconds ? [p50Seconds, p99Seconds] : [],
  );
  const low = Math.floor(Math.log10(Math.min(0.001, ...known)));
  const high = Math.ceil(Math.log10(Math.max(0.01, ...known)));
  const line = (/** @type {"p50Seconds" | "p99Seconds"} */ percentile) => {
    const steps = periods.map((period, age) => {
      const seconds = period[percentile];
      if (!seconds) return "";
      const point = `${slots - age - 0.5} ${(high - Math.log10(seconds)) / (high - low)}`;
      return periods[age - 1]?.placements ? `L${point}` : `M${point}m-.4 0h.4`;
    });
    return h(`path.line.${percentile}`, { d: steps.join("") });
  };
  const shown = pointed === undefined ? periods.find((period) => period.placements) : periods[pointed];
  const figures = shown?.p50Seconds
    ? [
        [duration(shown.p50Seconds), h("small.p50Seconds", {}, "median")],
        [duration(shown.p99Seconds ?? 0), h("small.p99Seconds", {}, "p99")],
      ]
    : ["–", h("small", {}, "no placements")];
  const lines = [line("p99Seconds"), line("p50Seconds")];
  chart("latency", "Time to place", figures, duration(10 ** high), duration(10 ** low), lines);
}

/** @param {number} n @returns a round number that is at least n */
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= n) ?? 10);
}

/** @param {string} id @param {string} title @param {Child} figures @param {string} top @param {string} bottom @param {Element[]} paths */
function chart(id, title, figures, top, bottom, paths) {
  const when =
    pointed === undefined
      ? `last ${(slots * periodSeconds) / 60} min`
      : `${duration((pointed + 1) * periodSeconds)} ago`;
  const rules = h("path.rules", { d: [0, 0.5, 1].map((y) => `M0 ${y}H${slots}`).join("") });
  const hair = pointed !== undefined && h("path.hair", { d: `M${slots - pointed - 0.5} 0V1` });
  const plot = { viewBox: `0 0 ${slots} 1`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const label = `${title} over time. The left and right arrow keys read earlier figures.`;
  render(
    byId(id),
    h("header", {}, h("h2", {}, title), h("p.muted", {}, when)),
    h("p.figure", { "aria-live": pointed === undefined ? "off" : "polite" }, figures),
    h("div.plot", { tabindex: 0, role: "application", "aria-label": label }, h("svg", plot, rules, paths, hair)),
    h("div.axis", { "aria-hidden": "true" }, h("span", {}, top), h("span", {}, bottom)),
  );
}

/** @param {number | undefined} age */
function pointAt(age) {
  pointed = age === undefined || age < 0 ? undefined : Math.min(age, slots - 1);
  draw();
}

for (const card of [byId("rate"), byId("latency")]) {
  card.addEventListener("pointermove", ({ clientX }) => {
    const box = card.querySelector("svg")?.getBoundingClientRect();
    if (box) pointAt(Math.floor((slots * (box.right - clientX)) / box.width));
  });
  card.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") pointAt((pointed ?? -1) + (key === "ArrowLeft" ? 1 : -1));
  });
  card.addEventListener("pointerleave", () => pointAt(undefined));
  card.addEventListener("focusout", () => pointAt(undefined));
}
