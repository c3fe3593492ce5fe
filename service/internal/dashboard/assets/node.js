// The selected node: how full it is, its devices and its pods.

import { CallError, call } from "./api.js";
import { byId, empty, h, meter, render } from "./dom.js";
import { count, number, percent, podName, quantity, sentence, since, usage, words } from "./format.js";
import { go } from "./place.js";

/** @import { Child } from "./dom.js" */

const maxPods = 250;
const panel = byId("node");
let shown = "";

/** @param {string} cluster @param {string} name empty if none is selected @param {AbortSignal} signal */
export async function refreshNode(cluster, name, signal) {
  const body = name ? await load(cluster, name, signal) : [];
  signal.throwIfAborted();
  const close = h("button.close", { type: "button", "aria-label": "Close", "aria-keyshortcuts": "Escape" }, "×");
  render(panel, h("header", {}, h("h2", {}, name), close), body);
  panel.hidden = !name;
  if (name && name !== shown) {
    // The map keeps the focus, so that the arrow keys go on to the next node.
    if (document.activeElement === byId("find")) panel.focus({ preventScroll: true });
    panel.firstElementChild?.scrollIntoView({ block: "nearest" });
  }
  shown = name;
}

/** @param {string} cluster @param {string} name @param {AbortSignal} signal @returns {Promise<Child>} */
async function load(cluster, name, signal) {
  const states = ["POD_STATE_ASSIGNED", "POD_STATE_RUNNING", "POD_STATE_EVICTING"];
  try {
    const [{ node }, { pods = [] }] = await Promise.all([
      call("GetNode", { cluster, name }, signal),
      call("ListPods", { cluster, filter: { node: name }, states, pageSize: maxPods }, signal),
    ]);
    const placements = pods.map((pod) => pod.placement);
    return [troubles(node), resources(node), devices(node, placements), podList(node, placements), marks(node)];
  } catch (error) {
    if (!(error instanceof CallError) || (error.status !== 404 && error.status !== 400)) throw error;
    return empty("No such node", "It has been removed, or never registered.");
  }
}

/** @param {FleetNode} node */
function troubles({ spec, overrides, health = {}, usage: held }) {
  const all = [
    health.silentTime && `Silent for ${since(health.silentTime)}: its heartbeats are missing`,
    overrides?.drain ? "Draining" : (overrides?.cordoned || spec.unschedulable) && "Cordoned: it gets no new pods",
    health.setAsideUntil && `Set aside for rejecting pods: ${health.lastFault ?? "no cause was given"}`,
    ...(health.pressures ?? []).map((kind) => `Short of ${words(kind, "PRESSURE_KIND_")}`),
    ...(held?.conflicts ?? []).map(sentence),
  ];
  return h(
    "div",
    {},
    all.map((text) => !!text && h("p.notice", {}, text)),
  );
}

/** @param {string} name @param {number} fill @param {string} figure @param {string} [remark] */
const gauge = (name, fill, figure, remark) =>
  h("li", {}, h("span.name", {}, name), h("span", {}, figure), meter(fill), !!remark && h("small", {}, remark));

/** @param {FleetNode} node */
function resources({ spec, usage: held = {} }) {
  const requested = new Map(Object.entries({ ...held.requested, pods: String(held.pods ?? 0) }));
  const rows = Object.entries({ ...spec.allocatable, ...held.overcommitted }).map(([name, text]) => {
    const [used, capacity] = [quantity(requested.get(name)), quantity(text)];
    return gauge(name, used / capacity, usage(name, used, capacity));
  });
  return h("ul.gauges", {}, rows);
}

/** @param {FleetNode} node @param {Placement[]} pods */
function devices({ spec, usage: held }, pods) {
  const shares = new Map(Object.entries(held?.deviceShareMilli ?? {}));
  const rows = spec.devices?.map(({ id, attributes = {}, unhealthy }) => {
    const share = Number(shares.get(id) ?? 0) / 1000;
    const holders = pods.filter((pod) => pod.devices?.some((grant) => grant.id === id)).map(podName);
    const facts = ["model", "memory"].flatMap((key) => Object.values(attributes[key] ?? {}));
    const state = unhealthy ? "unhealthy" : share ? percent(share) : "free";
    return gauge([id, ...facts].join(" · "), share, state, holders.join(", "));
  });
  return rows && [h("h3", {}, count(rows.length, "device")), h("ul.gauges.scrolls", { tabindex: 0 }, rows)];
}

/** @param {FleetNode} node @param {Placement[]} pods */
function podList(node, pods) {
  const total = Math.max(node.usage?.pods ?? 0, pods.length);
  const rows = pods.map((pod) => {
    const state = words(pod.state, "POD_STATE_");
    const requests = ["cpu", "memory"].flatMap((name) => {
      const amount = quantity(pod.requests?.[name]);
      return amount ? usage(name, amount, 0) : [];
    });
    return h(
      "li",
      {},
      h("span.name", {}, podName(pod)),
      state !== "running" && h("span.chip", {}, state),
      h("span.muted", {}, requests.join(" · ")),
    );
  });
  return [
    h("h3", {}, total ? count(total, "pod") : "No pods", rows.length === maxPods && `, the first ${number(maxPods)}`),
    total > 0 && h("ul.pods.scrolls", { tabindex: 0, "aria-label": "Pods" }, rows),
  ];
}

/** @param {FleetNode} node */
function marks({ spec, overrides }) {
  const labels = Object.entries({ ...spec.labels, ...overrides?.labels }).map(([key, value]) => `${key}=${value}`);
  const taints = [...(spec.taints ?? []), ...(overrides?.taints ?? [])].map(
    ({ key, value, effect }) => `${key}${value ? `=${value}` : ""}: ${words(effect, "TAINT_EFFECT_")}`,
  );
  return Object.entries({ Labels: labels, Taints: taints }).map(([title, texts]) => {
    const chips = texts.map((text) => h("li.chip", {}, text));
    return chips.length > 0 && [h("h3", {}, title), h("ul.chips", {}, chips)];
  });
}

function close() {
  if (panel.contains(document.activeElement)) byId("map").focus();
  go({ node: "" });
}

panel.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && close());
document.addEventListener("keydown", ({ key }) => key === "Escape" && shown && close());
