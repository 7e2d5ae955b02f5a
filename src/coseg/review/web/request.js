/**
 * Asks the server. With a body, it posts. A refusal is thrown with the server's words.
 * @param {string} path @param {Record<string, string | number | boolean>} query @param {object} [body]
 * @returns {Promise<any>}
 */
export async function request(path, query = {}, body) {
  const parameters = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${parameters}`, post).catch(() => {
    throw new Error("coseg review is no longer running. All that you kept is saved.");
  });
  if (response.ok) return response.headers.get("Content-Type") === "image/jpeg" ? response.blob() : response.json();
  const { detail } = await response.json().catch(() => ({ detail: "the server could not do that; reload the page" }));
  throw new Error(detail[0].toUpperCase() + detail.slice(1));
}

/** @param {unknown} error */
export const wordsOf = error => (error instanceof Error ? error.message : String(error));
