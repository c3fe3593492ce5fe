// The totals, the choice of resource, and the map with its legend.

import { byId, h, meter, render } from "./dom.js";
import { count, number, percent, since, usage, words } from "./format.js";
import { showMap } from "./map.js";
import { go } from "./place.js";
import { levels } from "./tiles.js";

/** @import { District } from "./tiles.js" */

/** @param {Overview} overview @param {string} selected a node's name */
export function showFleet(overview, selected) {
  const districts = districtsOf(overview);
  const conditions = districts.flatMap(({ tiles }) => tiles.map((tile) => tile.condition).filter(Boolean));
  const nodes = districts.reduce((sum, { tiles }) => sum + tiles.length, overview.omittedNodes ?? 0);
  const density = nodes && Math.round((10 * (overview.placedPods ?? 0)) / nodes) / 10;
  const [oldest] = (overview.waiting ?? []).map(({ sinceTime }) => sinceTime).sort();
  render(
    byId("figures"),
    figure(
      "Nodes",
      nodes,
      conditions.length ? `${number(conditions.length)} closed or troubled` : nodes ? "all ready" : "",
    ),
    figure("Pods placed", overview.placedPods, density ? `${number(density)} to a node` : ""),
    figure("Waiting", overview.pendingPods, oldest ? `for up to ${since(oldest)}` : ""),
  );
  for (const id of ["resources", "find", "map", "legend"]) byId(id).hidden = nodes === 0;
  byId("no-nodes").hidden = nodes > 0;
  showResources(overview);
  showMap(districts, selected);
  showLegend(overview, districts, conditions);
}

/** @param {string} label @param {number | undefined} value @param {string} remark */
const figure = (label, value, remark) =>
  h("div", {}, h("h2", {}, label), h("p.figure", {}, number(value)), h("p.muted", {}, remark));

/** A name like "a" needs a word to say what it is. */
const zoneName = (name = "") => (name.length > 2 ? name : name ? `Zone ${name}` : "No zone");

/** @param {Overview} overview @returns {District[]} */
function districtsOf({ zones = [], resource }) {
  // A node that takes any number of pods is measured against the one that has most.
  const most = resource === "pods" ? Math.max(1, ...zones.map(({ used }) => used.reduce((a, b) => Math.max(a, b)))) : 0;
  const manyRegions = zones.some(({ region }) => region !== zones[0]?.region);
  return zones.map((zone) => ({
    name: [manyRegions && zone.region, zoneName(zone.zone)].filter(Boolean).join(" / "),
    resource,
    tiles: zone.nodes.map((name, i) => {
      const [used, capacity] = [zone.used[i] ?? 0, zone.capacity[i] ?? 0];
      const condition = words(zone.conditions?.[i] ?? "", "NODE_CONDITION_");
      return { name, used, capacity, condition, fill: capacity || most ? used / (capacity || most) : undefined };
    }),
  }));
}

/** @param {Overview} overview */
function showResources({ resources, resource }) {
  render(
    byId("resources"),
    resources.map(({ name, used = 0, capacity = 0 }) =>
      h(
        "label",
        { title: name },
        h("input", { type: "radio", name: "resource", value: name }),
        h("span.name", {}, name),
        h("strong", {}, capacity ? percent(used / capacity) : number(used)),
        capacity > 0 && meter(used / capacity),
        h("small", {}, capacity ? usage(name, used, capacity) : name === "pods" ? "no limit" : "none usable"),
      ),
    ),
  );
  for (const input of byId("resources").querySelectorAll("input")) input.checked = input.value === resource;
}

/** @param {Overview} overview @param {District[]} districts @param {string[]} conditions */
function showLegend({ resource, resources, omittedNodes }, districts, conditions) {
  const swatch = (/** @type {string} */ kind) => h(`i.swatch.${kind}`);
  const unlimited = resource === "pods" && !resources.at(-1)?.capacity;
  render(
    byId("legend"),
    h(
      "span.ramp",
      {},
      "Empty",
      Array.from({ length: levels }, (_, level) => h("i.swatch", { style: `background: var(--level-${level})` })),
      unlimited ? "Most pods" : "Full",
    ),
    districts.some(({ tiles }) => tiles.some((tile) => tile.fill === undefined)) &&
      h("span", {}, swatch("absent"), `No ${resource}`),
    [...new Set(conditions)]
      .sort()
      .map((kind) => h("span", {}, swatch(kind), `${number(conditions.filter((c) => c === kind).length)} ${kind}`)),
    !!omittedNodes && h("span", {}, `${count(omittedNodes, "more node")} not drawn`),
  );
}

byId("resources").addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement) go({ resource: target.value });
});
