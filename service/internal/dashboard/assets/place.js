// What is being looked at. It is kept in the address, so that links, reloads and Back work.

/** @typedef {{cluster: string, resource: string, node: string}} Place */

/** @returns {Place} */
export function here() {
  const query = new URLSearchParams(location.hash.slice(1));
  return { cluster: query.get("cluster") ?? "", resource: query.get("resource") ?? "", node: query.get("node") ?? "" };
}

/** @param {Partial<Place>} change */
export function go(change) {
  location.hash = String(new URLSearchParams(Object.entries({ ...here(), ...change }).filter(([, value]) => value)));
}
