// The page's address is `#PAGE/ID?QUERY`.

/** @returns {{ page: string, id: string, query: URLSearchParams }} */
export function address() {
  const [, page = "", id = "", query = ""] =
    location.hash.match(/^#([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  return { page, id: decoded(id), query: new URLSearchParams(query) };
}

/** @param {string} page @param {string} id @param {Record<string, string>} [query] */
export function link(page, id, query) {
  return `#${page}/${encodeURIComponent(id)}${query ? `?${new URLSearchParams(query)}` : ""}`;
}

/** A typed address may have a stray `%`. @param {string} text */
export function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
