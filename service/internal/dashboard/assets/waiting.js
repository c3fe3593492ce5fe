// Pending pods by cause and reason. Choosing a pod asks the server to explain it.

import { call } from "./api.js";
import { byId, empty, h, meter, render } from "./dom.js";
import { count, number, podName, sentence, since } from "./format.js";

/** @import { Child } from "./dom.js" */

/** The causes, with those that most need a person first. */
const titles = {
  PENDING_CAUSE_PAUSED: "Placements are paused",
  PENDING_CAUSE_UNSYNCED: "A source has yet to resync",
  PENDING_CAUSE_NO_NODE_FITS: "No node fits",
  PENDING_CAUSE_QUOTA: "Over a limit or quota",
  PENDING_CAUSE_GROUP: "Waiting for their group",
  PENDING_CAUSE_GATED: "Gated",
  PENDING_CAUSE_NOMINATED: "Room is being made",
  PENDING_CAUSE_TURN: "Waiting their turn",
};
const maxObstacles = 8;

const panel = byId("waiting");
/** @type {{overview: Overview, cluster: string} | undefined} */
let latest;
/** @type {{pod: PodRef, explanation: () => Child, asking: AbortController} | undefined} */
let opened;

/** @param {Overview} overview @param {string} cluster */
export function showWaiting(overview, cluster) {
  if (cluster !== latest?.cluster) opened = undefined;
  latest = { overview, cluster };
  draw();
}

function draw() {
  const { waiting = [], causes = [], pendingPods = 0 } = latest?.overview ?? {};
  const unjudged = waiting.reduce((rest, { pods }) => rest - pods, pendingPods);
  const sections = Object.entries(titles).map(([cause, title]) => {
    const crowds = waiting.filter((crowd) => crowd.cause === cause);
    const judged = crowds.reduce((sum, { pods }) => sum + pods, 0);
    const pods = unjudged ? Math.max(judged, causes.find((counted) => counted.cause === cause)?.pods ?? 0) : judged;
    const rest = pods > judged && h("li.muted", {}, `${count(pods - judged, "more pod")}, in smaller sets`);
    const heading = h("h3", {}, title, h("span.chip", {}, number(pods)));
    return pods > 0 && h("section", {}, heading, h("ul", {}, crowds.map(crowdItem), rest));
  });
  render(
    panel,
    h("header", {}, h("h2", {}, "Waiting pods")),
    pendingPods ? h("div.causes", {}, sections) : empty("Nothing is waiting", "Pods that cannot be placed show here."),
  );
}

/** @param {PodRef} pod */
const isOpen = (pod) => pod.name === opened?.pod.name && pod.namespace === opened.pod.namespace;

/** @param {WaitingPods} crowd */
function crowdItem({ reason, pods, examples, sinceTime }) {
  // A reason is one sentence, which reads better as a list: "0 of 9 nodes fit: 8 have..., 1 is...; it takes...".
  const [lead = "", ...clauses] = reason.split(
    /(?<=nodes? fits?): |, (?=\d[\d,]* (?:ha[sv]|is |are |do|would|lack))|; /,
  );
  const buttons = examples.map((pod) => {
    const ref = { "data-namespace": pod.namespace, "data-name": pod.name };
    return h("button.chip", { type: "button", "aria-expanded": String(isOpen(pod)), ...ref }, podName(pod));
  });
  return h(
    "li.crowd",
    {},
    h("p", {}, sentence(lead)),
    h(
      "ul.clauses",
      {},
      clauses.map((clause) => h("li", {}, clause)),
    ),
    h("p.muted", {}, `${count(pods, "pod")} · ${pods > 1 ? "up to " : ""}${since(sinceTime)}`),
    h("div.chips", {}, buttons, pods > examples.length && h("span.muted", {}, `+${number(pods - examples.length)}`)),
    h("div.explanation", { "aria-live": "polite" }, examples.some(isOpen) && opened?.explanation()),
  );
}

/** @param {Explanation} explanation */
function explain({ summary, totalNodes = 0, feasibleNodes = 0, obstacles = [], neverFits, preemption }) {
  const row = (/** @type {string} */ text, nodes = 0, rule = "") =>
    h("li", {}, h("span", {}, text), h("span.muted", {}, rule), meter(nodes / totalNodes));
  const rows = obstacles.slice(0, maxObstacles).map(({ message, nodes, rule }) => row(message, nodes, rule));
  const victims = count(preemption?.victims?.length ?? 0, "pod");
  return [
    h("strong", {}, `${number(feasibleNodes)} of ${count(totalNodes, "node")} would take it`),
    rows.length > 0 ? h("ul.gauges", {}, rows) : h("p", {}, sentence(summary)),
    obstacles.length > rows.length && h("p.muted", {}, count(obstacles.length - rows.length, "rarer obstacle")),
    neverFits && h("p", {}, "No node would fit it even if it were empty."),
    preemption && h("p", {}, `Evicting ${victims} would make room on ${preemption.node}.`),
  ];
}

// An explanation scans the cluster on its writer, so it is fetched once, and not at each refresh.
panel.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  const pod = { namespace: target.dataset.namespace ?? "", name: target.dataset.name ?? "" };
  opened?.asking.abort();
  opened = isOpen(pod) ? undefined : { pod, explanation: () => "Judging…", asking: new AbortController() };
  draw();
  const mine = opened;
  if (!mine) return;
  mine.explanation = await call("ExplainPod", { cluster: latest?.cluster, pod, pageSize: 1 }, mine.asking.signal).then(
    (reply) => () => explain(reply),
    (error) => () => sentence(error.message),
  );
  draw();
});
