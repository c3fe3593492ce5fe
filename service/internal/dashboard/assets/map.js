// The map's zones, and how the pointer, the keyboard and the search box move over it.

import { byId, fieldById, h, render } from "./dom.js";
import { count, percent } from "./format.js";
import { go } from "./place.js";
import { boxOf, describe, gridFor, paint } from "./tiles.js";

/** @import { District, Tile } from "./tiles.js" */
/** @typedef {{zone: number, index: number}} Spot */

const map = byId("map");
const find = fieldById("find");
const canvases = map.getElementsByTagName("canvas");

let districts = /** @type {District[]} */ ([]);
let grid = gridFor(districts, 0);
/** These are nodes' names, which stay true as others come and go. The cursor is the one that is pointed at. */
let [selected, cursor] = ["", ""];
let sought = "";

/** @param {District[]} fresh @param {string} node the selected one */
export function showMap(fresh, node) {
  [districts, selected] = [fresh, node];
  while (map.children.length > districts.length) map.lastChild?.remove();
  while (map.children.length < districts.length) {
    map.append(h("div.zone", {}, h("header"), h("div.tiles", {}, h("canvas"), h("span"))));
  }
  draw();
}

/** @param {Tile} tile */
const matches = (tile) => tile.name.toLowerCase().includes(sought) || tile.condition === sought;

function draw() {
  grid = gridFor(districts, canvases[0]?.parentElement?.clientWidth ?? 0);
  for (const [zone, district] of districts.entries()) {
    const [header, canvas] = [map.children[zone]?.firstElementChild, canvases[zone]];
    if (!header || !canvas) continue;
    const { name, tiles } = district;
    const total = (/** @type {"used" | "capacity"} */ figure) => tiles.reduce((sum, tile) => sum + tile[figure], 0);
    const share = total("capacity") ? ` · ${percent(total("used") / total("capacity"))}` : "";
    const remark = sought
      ? `${tiles.filter(matches).length} found`
      : count(tiles.length, "node") + (district.resource === "pods" ? "" : share);
    render(header, h("h3", { title: name }, name), h("p.muted", {}, remark));
    paint(canvas, district, grid, matches);
  }
  drawRings();
}

/** @param {(tile: Tile) => boolean} wanted @returns {Spot | undefined} */
function spotWhere(wanted) {
  const zone = districts.findIndex(({ tiles }) => tiles.some(wanted));
  return districts[zone] && { zone, index: districts[zone].tiles.findIndex(wanted) };
}

/** @param {string} name */
const spotOf = (name) => spotWhere((tile) => tile.name === name);

/** @param {Spot | undefined} spot */
const tileAt = (spot) => spot && districts[spot.zone]?.tiles[spot.index];

function drawRings() {
  const spots = Object.entries({ selected: spotOf(selected), cursor: spotOf(cursor) });
  for (const [zone, canvas] of [...canvases].entries()) {
    const rings = spots.map(([kind, spot]) => {
      if (spot?.zone !== zone) return false;
      const { x, y, width, height } = boxOf(grid, spot.index);
      return h(`i.ring.${kind}`, { style: `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px` });
    });
    if (canvas.nextElementSibling) render(canvas.nextElementSibling, rings);
  }
  drawTip();
}

function drawTip() {
  const [tip, tile, ring] = [byId("tip"), tileAt(spotOf(cursor)), map.querySelector(".cursor")];
  const remarks = tile && [describe(tile, districts[0]?.resource ?? ""), tile.condition].filter(Boolean);
  render(tip, tile && [h("strong", {}, tile.name), " ", remarks?.join(" · ")]);
  if (!ring) return;
  const [box, card] = [ring.getBoundingClientRect(), byId("fleet").getBoundingClientRect()];
  const left = box.left + box.width / 2 - card.left - tip.offsetWidth / 2;
  tip.style.left = `${Math.max(4, Math.min(left, card.width - tip.offsetWidth - 4))}px`;
  tip.style.top = `${box.top - card.top - tip.offsetHeight - 8}px`;
}

/** @param {Tile | undefined} tile */
function pointAt(tile) {
  if (cursor === (tile?.name ?? "")) return;
  cursor = tile?.name ?? "";
  drawRings();
}

/** @param {MouseEvent} event */
function tileUnder({ target, offsetX, offsetY }) {
  if (!(target instanceof HTMLCanvasElement)) return undefined;
  const index = Math.floor(offsetY / grid.height) * grid.columns + Math.floor(offsetX / grid.width);
  return tileAt({ zone: [...canvases].indexOf(target), index });
}

/**
 * Returns the tile that a key leads to. At a zone's edge that is in the next zone.
 * @param {string} key @param {Spot} from
 */
function tileAfter(key, { zone, index }) {
  const [before, tiles = [], after] = [-1, 0, 1].map((offset) => districts[zone + offset]?.tiles);
  const { columns } = grid;
  const column = index % columns;
  const lastRow = (/** @type {Tile[]} */ all) => all.length - 1 - ((all.length - 1) % columns);
  const nearest = (/** @type {Tile[] | undefined} */ all, /** @type {number} */ i) => all?.[i] ?? all?.at(-1);
  switch (key) {
    case "ArrowLeft":
      return tiles[index - 1] ?? before?.at(-1);
    case "ArrowRight":
      return tiles[index + 1] ?? after?.[0];
    case "ArrowUp":
      return tiles[index - columns] ?? (before && nearest(before, lastRow(before) + column));
    case "ArrowDown":
      return index < lastRow(tiles) ? nearest(tiles, index + columns) : nearest(after, column);
    case "PageUp":
      return before?.[0];
    case "PageDown":
      return after?.[0];
    case "Home":
      return districts[0]?.tiles[0];
    case "End":
      return districts.at(-1)?.tiles.at(-1);
    default:
      return undefined;
  }
}

/** Where the keyboard takes up: the cursor, the selected node, or the first that the search finds. */
const start = () => spotOf(cursor) ?? spotOf(selected) ?? spotWhere(matches) ?? { zone: 0, index: 0 };

map.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const opens = event.key === "Enter" || event.key === " ";
  const tile = opens ? tileAt(start()) : tileAfter(event.key, start());
  if (!tile) return;
  event.preventDefault();
  pointAt(tile);
  map.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
  if (opens) go({ node: tile.name });
});
map.addEventListener("focus", () => map.matches(":focus-visible") && pointAt(tileAt(start())));
map.addEventListener("blur", () => pointAt(undefined));
map.addEventListener("pointermove", (event) => pointAt(tileUnder(event)));
map.addEventListener("pointerleave", () => pointAt(undefined));
map.addEventListener("click", (event) => {
  const tile = tileUnder(event);
  if (tile) go({ node: tile.name });
});

find.addEventListener("input", () => {
  sought = find.value.trim().toLowerCase();
  draw();
});
find.addEventListener("keydown", ({ key }) => {
  const tile = key === "Enter" && sought && tileAt(spotOf(find.value.trim()) ?? spotWhere(matches));
  if (tile) go({ node: tile.name });
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
  if (event.target instanceof HTMLInputElement && event.target.type !== "radio") return;
  event.preventDefault();
  find.select();
  find.focus();
});

addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
