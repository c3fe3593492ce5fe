// Lays out and paints the map. It is a canvas, since ten thousand elements would be slow to keep fresh.

import { visible } from "./dom.js";
import { count, percent, usage } from "./format.js";

/**
 * @typedef {object} Tile a node
 * @property {string} name
 * @property {number} used
 * @property {number} capacity
 * @property {number | undefined} fill undefined if it has none of the resource
 * @property {string} condition empty if it is ready
 */
/** @typedef {{name: string, resource: string, tiles: Tile[]}} District a zone */
/** @typedef {{columns: number, width: number, height: number, gap: number}} Grid its sizes include the gap */

/** How many colours there are: one for empty, one for full, and quarters between. */
export const levels = 6;

const comfortableHeight = 560;
const labelledWidth = 104;

/**
 * Picks the largest tiles with which all the zones fit on a screen. Large ones have room for words.
 * @param {District[]} districts @param {number} room the width to fill
 * @returns {Grid}
 */
export function gridFor(districts, room) {
  const longest = Math.max(1, ...districts.map(({ tiles }) => tiles.length));
  const grids = [
    { columns: Math.min(Math.max(longest, 4), Math.floor(room / 116)), height: 68, gap: 6 },
    { columns: Math.floor(room / 110), height: 52, gap: 4 },
    ...[36, 28, 22, 18, 14, 12, 10, 9, 8, 7, 6, 5].map((side) => ({
      columns: Math.floor(room / side),
      height: side,
      gap: side > 20 ? 3 : side > 10 ? 2 : 1,
    })),
  ].map(({ columns, height, gap }) => {
    const width = height > 36 ? Math.floor((room + gap) / Math.max(columns, 1)) : height;
    return { columns: Math.max(columns, 1), width, height, gap };
  });
  const heightOf = (/** @type {Grid} */ grid) =>
    districts.reduce((sum, { tiles }) => sum + Math.ceil(tiles.length / grid.columns) * grid.height, 0);
  // Each zone takes a row however small its tiles are.
  const allowed = Math.max(comfortableHeight, 44 * districts.length);
  return grids.reduce((chosen, smaller) => (heightOf(chosen) <= allowed ? chosen : smaller));
}

/** @param {Grid} grid @param {number} index */
export const boxOf = ({ columns, width, height, gap }, index) => ({
  x: (index % columns) * width,
  y: Math.floor(index / columns) * height,
  width: width - gap,
  height: height - gap,
});

/** @param {Tile} tile @param {string} resource */
export function describe({ used, capacity, fill }, resource) {
  if (fill === undefined) return `no ${resource}`;
  return resource === "pods" && !capacity ? count(used, "pod") : usage(resource, used, capacity);
}

/** @param {number} fill */
const levelOf = (fill) => (fill <= 0 ? 0 : fill >= 1 ? levels - 1 : Math.ceil(fill * (levels - 2)));

/**
 * @param {HTMLCanvasElement} canvas @param {District} district @param {Grid} grid
 * @param {(tile: Tile) => boolean} matches whether a tile is among those that are searched for
 */
export function paint(canvas, { tiles, resource }, grid, matches) {
  const width = grid.columns * grid.width - grid.gap;
  const height = Math.ceil(tiles.length / grid.columns) * grid.height - grid.gap;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.cssText = `width: ${width}px; height: ${height}px`;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);

  const style = getComputedStyle(canvas);
  const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  const fills = Array.from({ length: levels }, (_, level) => colour(`level-${level}`));
  const outline = colour("line-strong");
  const labelled = grid.width >= labelledWidth;
  for (const [i, tile] of tiles.entries()) {
    const box = boxOf(grid, i);
    const level = levelOf(tile.fill ?? 0);
    pen.globalAlpha = matches(tile) ? 1 : 0.12;
    pen.beginPath();
    if (tile.condition && !labelled) {
      mark(pen, box.x + box.width / 2, box.y + box.height / 2, box.width / 2, colour(tile.condition));
    } else if (tile.fill === undefined) {
      pen.roundRect(box.x + 0.5, box.y + 0.5, box.width - 1, box.height - 1, Math.min(box.height / 6, 6));
      pen.strokeStyle = outline;
      pen.stroke();
    } else {
      pen.fillStyle = fills[level] ?? "";
      // Small tiles come in thousands, and are much quicker to paint square.
      if (box.height < 12) pen.fillRect(box.x, box.y, box.width, box.height);
      else pen.roundRect(box.x, box.y, box.width, box.height, Math.min(box.height / 6, 6));
      pen.fill();
    }
    if (!labelled) continue;

    const [left, right, inset] = [box.x + 10, box.x + box.width - 10, box.height / 5];
    const figure = tile.capacity ? percent(tile.fill) : describe(tile, resource);
    pen.fillStyle = colour(tile.fill === undefined ? "muted" : level >= 4 ? "on-level" : "text");
    pen.font = `600 12.5px ${style.fontFamily}`;
    pen.fillText(shorten(pen, visible(tile.name), right - left - (tile.condition ? 14 : 0)), left, box.y + inset + 10);
    pen.font = `12px ${style.fontFamily}`;
    const remark = tile.condition ? `${figure} · ${tile.condition}` : figure;
    pen.fillText(shorten(pen, visible(remark), right - left), left, box.y + box.height - inset);
    if (tile.condition) {
      mark(pen, right - 3, box.y + inset + 5.5, 6, colour("card"));
      mark(pen, right - 3, box.y + inset + 5.5, 4.5, colour(tile.condition));
    }
  }
}

/**
 * Trouble is round, so that it does not depend on colour alone.
 * @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y @param {number} radius @param {string} colour
 */
function mark(pen, x, y, radius, colour) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

/**
 * Cuts from the middle, since names tend to differ at their ends.
 * @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room
 */
function shorten(pen, text, room) {
  const letters = [...text];
  let short = text;
  for (let kept = Math.min(letters.length >> 1, 20); kept > 0 && pen.measureText(short).width > room; kept--) {
    short = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  }
  return short;
}
