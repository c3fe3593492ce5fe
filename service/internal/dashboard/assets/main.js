// Polls the server, and hands its answers to the panels.

import { CallError, call, hasToken, setToken } from "./api.js";
import { showActivity } from "./charts.js";
import { byId, fieldById, h, render, visible } from "./dom.js";
import { showFleet } from "./fleet.js";
import { sentence } from "./format.js";
import { refreshNode } from "./node.js";
import { go, here } from "./place.js";
import { showQueues } from "./queues.js";
import { showWaiting } from "./waiting.js";

const pollMs = 2000;
const clusterPollMs = 30_000;

let round = new AbortController();
let clusters = { names: /** @type {string[]} */ ([]), listedAt: -Infinity };
/** The cluster whose figures are on the board, if any. */
let shown = "";

/** Drops the calls under way, and polls afresh. A hidden tab, or one that waits for a token, asks for nothing. */
async function poll() {
  round.abort();
  round = new AbortController();
  const { signal } = round;
  while (!signal.aborted && !document.hidden) {
    const began = performance.now();
    try {
      await refresh(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof CallError)) throw error;
      if (error.status === 401) return askForToken(error);
      showFailure(error);
    }
    // A server that is slow to answer is asked less often.
    await new Promise((resolve) => setTimeout(resolve, Math.max(pollMs, 3 * (performance.now() - began))));
  }
}

/** @param {AbortSignal} signal */
async function refresh(signal) {
  const cluster = await chooseCluster(signal);
  const { resource, node } = here();
  if (cluster !== shown) shown = "";
  const [overview, queues] = await Promise.all([
    call("GetOverview", { cluster, resource }, signal),
    call("ListQueues", { cluster, pageSize: 200 }, signal),
  ]);
  signal.throwIfAborted();
  shown = cluster;
  show("board", "Live");
  showFleet(overview, node);
  showActivity(overview);
  showWaiting(overview, cluster);
  showQueues(queues);
  await refreshNode(cluster, node, signal);
}

/** @param {AbortSignal} signal */
async function chooseCluster(signal) {
  if (!shown || performance.now() - clusters.listedAt > clusterPollMs) {
    const reply = await call("ListClusters", {}, signal);
    clusters = { names: (reply.clusters ?? []).map(({ name }) => name), listedAt: performance.now() };
  }
  const { names } = clusters;
  const cluster = here().cluster || (names.includes("default") ? "default" : (names[0] ?? "default"));
  const select = fieldById("cluster");
  render(
    select,
    [...new Set([...names, cluster])].map((name) => h("option", { value: name }, name)),
  );
  select.value = cluster;
  document.title = `${visible(cluster)} · berth`;
  return cluster;
}

/** @param {"board" | "sign-in" | "obstacle"} screen @param {string} status */
function show(screen, status) {
  for (const id of ["board", "sign-in", "obstacle", "notice"]) byId(id).hidden = id !== screen;
  byId("cluster").hidden = screen === "sign-in" || !fieldById("cluster").value;
  byId("sign-out").hidden = !hasToken();
  showStatus(status);
}

/** @param {string} status */
function showStatus(status) {
  render(byId("status"), status);
  document.body.dataset.status = status;
}

/** @param {string} title @param {string[]} paragraphs */
function showObstacle(title, ...paragraphs) {
  shown = "";
  show("obstacle", "");
  render(
    byId("obstacle"),
    h("h2", {}, title),
    paragraphs.map((text) => h("p", {}, text)),
  );
}

/** @param {CallError} error */
function showFailure({ status, message }) {
  const cause = `${sentence(message)}.`;
  if (status === 403) {
    showObstacle("You may not view this cluster", "The dashboard shows all of a cluster, so it takes a viewer.", cause);
  } else if (status === 400 || status === 404) {
    showObstacle("There is nothing at this address", cause);
  } else if (!shown) {
    showObstacle("The cluster is out of reach", cause, "This page keeps trying.");
  } else {
    showStatus("Reconnecting");
    render(byId("notice"), `${cause} These are the last figures that it gave.`);
    byId("notice").hidden = false;
  }
}

/** @param {CallError} error */
function askForToken({ message }) {
  render(byId("refusal"), hasToken() && `${sentence(message)}.`);
  setToken("");
  if (!isSecureContext) {
    showObstacle("This connection is not encrypted", "A token could be read on its way. Use HTTPS, or localhost.");
    return;
  }
  shown = "";
  show("sign-in", "");
  byId("token").focus();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(fieldById("token").value.trim());
  fieldById("token").value = "";
  poll();
});
byId("sign-out").addEventListener("click", () => {
  setToken("");
  location.reload(); // which also drops all that the token had fetched
});
byId("cluster").addEventListener("change", () => go({ cluster: fieldById("cluster").value, node: "" }));
addEventListener("hashchange", poll);
document.addEventListener("visibilitychange", poll);
poll();
