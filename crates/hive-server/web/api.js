// The token stays in this tab, and travels only in a header.

/** @param {string} token */
export const signIn = (token) => sessionStorage.setItem("token", token.trim());

/** @param {string} path @param {object} [body] @returns {Promise<Response>} */
export async function send(path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}`, "content-type": "application/json" };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  if (response.ok) return response;
  const { error } = await response.json();
  throw Object.assign(new Error([error.message, error.hint].filter(Boolean).join("; ")), { status: response.status });
}

/** @param {string} path @param {object} [body] @returns {Promise<any>} */
export const api = async (path, body) => (await send(path, body)).json();

/** Hands over each event, and takes up from the last one after a break. @param {(event: any) => void} listener */
export async function follow(listener) {
  for (let after = "0"; ; await new Promise((done) => setTimeout(done, 2000))) {
    try {
      const reader = (await send(`events?after=${after}`)).body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", part; !(part = await reader.read()).done; ) {
        const lines = (rest + part.value).split("\n");
        rest = lines.pop();
        for (const line of lines) {
          if (line.startsWith("id:")) after = line.slice(3).trim();
          if (line.startsWith("data:")) listener(JSON.parse(line.slice(5)));
        }
      }
    } catch (error) {
      if (error.status === 401) return;
    }
  }
}
