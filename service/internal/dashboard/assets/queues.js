// The tree of queues, each against its fair share.

import { byId, h, meter, render } from "./dom.js";
import { number, percent } from "./format.js";

/** @param {Replies["ListQueues"]} reply */
export function showQueues({ queues = [], nextPageToken }) {
  const names = new Set(queues.map(({ spec }) => spec.name));
  const parentOf = (/** @type {Queue} */ { spec }) => (spec.parent && names.has(spec.parent) ? spec.parent : "");
  /** @type {(parent: string, depth: number) => Element[]} */
  const rowsUnder = (parent, depth) =>
    queues
      .filter((queue) => parentOf(queue) === parent)
      .flatMap((queue) => [row(queue, depth), ...rowsUnder(queue.spec.name, depth + 1)]);
  const headings = ["Queue", "Share of the cluster", "Holds", "Due", "Placed", "Waiting"].map((text) =>
    h("th", { scope: "col" }, text),
  );
  const key = h("p.key", {}, h("span", {}, h("i.swatch.held"), "Holds"), h("span", {}, h("i.tick"), "Fair share"));
  render(
    byId("queues"),
    h("header", {}, h("h2", {}, "Queues"), key),
    h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rowsUnder("", 0))),
    queues.length === 1 && h("p.muted", {}, "All pods share one queue. Set others to divide the cluster among teams."),
    !!nextPageToken && h("p.muted", {}, `These are the first ${number(queues.length)} by name.`),
  );
}

/** @param {Queue} queue @param {number} depth */
function row({ spec, share = 0, fairShare = 0, dominantResource, placedPods, pendingPods }, depth) {
  const terms = Object.entries({ guarantee: spec.guarantee, limit: spec.limit }).flatMap(([term, amounts]) =>
    Object.entries(amounts ?? {}).map(([name, amount]) => `${term} ${amount} ${name}`),
  );
  if ((spec.weight ?? 1) > 1) terms.push(`weight ${number(spec.weight)}`);
  return h(
    "tr",
    {},
    h("th", { scope: "row", style: `--depth: ${depth}` }, spec.name, " ", h("small", {}, terms.join(" · "))),
    h("td", {}, meter(share, fairShare)),
    h("td", {}, percent(share), " ", share > 0 && h("small", {}, dominantResource)),
    h("td", {}, percent(fairShare)),
    h("td", {}, number(placedPods)),
    h(pendingPods ? "td.backlog" : "td", {}, number(pendingPods)),
  );
}
