// Numbers and names, as people read them.

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

/** @param {number} n */
export const number = (n = 0) => plain.format(n >= 100 ? Math.round(n) : n);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Keeps 0% for what is empty, and 100% for what is full.
 * @param {number} fraction
 */
export function percent(fraction = 0) {
  const rounded = Math.round(100 * fraction);
  return `${fraction > 0 && fraction < 1 ? Math.min(Math.max(rounded, 1), 99) : rounded}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.995) return `${rough.format(1000 * seconds)} ms`;
  if (seconds < 99.5) return `${rough.format(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${rough.format(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** @param {string} time in RFC 3339 */
export const since = (time) => duration(Math.max(1, Math.round((Date.now() - Date.parse(time)) / 1000)));

/** @param {string} resource @param {number} used @param {number} capacity zero if there is none, or no limit */
export function usage(resource, used, capacity) {
  let [scale, unit] = [1, ""];
  if (resource === "cpu") unit = (capacity || used) === 1 ? " core" : " cores";
  if (/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) {
    const power = Math.min(Math.floor(Math.log2(Math.max(capacity, used, 1)) / 10), 5);
    [scale, unit] = [1024 ** power, ` ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`];
  }
  return `${number(used / scale)}${capacity ? ` of ${number(capacity / scale)}` : ""}${unit}`;
}

/** @param {string} text a quantity as the server writes it, such as 500m or 2Gi */
export function quantity(text = "0") {
  const [, digits, suffix = "", binary] = /^([\d.]+)([mkKMGTPE])?(i)?$/.exec(text) ?? [];
  if (suffix === "m") return Number(digits) / 1000;
  return Number(digits ?? text) * (binary ? 1024 : 1000) ** (suffix ? "KMGTPE".indexOf(suffix.toUpperCase()) + 1 : 0);
}

/**
 * Turns the name of an enum's value into words.
 * @param {string} value @param {string} prefix
 */
export const words = (value, prefix) => value.slice(prefix.length).toLowerCase().replaceAll("_", " ");

/** @param {string} text one of the server's messages */
export const sentence = (text) => text.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));

/** @param {PodRef} pod */
export const podName = ({ namespace, name }) => (namespace === "default" ? name : `${namespace}/${name}`);
