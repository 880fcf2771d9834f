// Follows the workspace's events, and takes up again after a break.

/** @import { ServerEvent, Status } from "../types.js" */

import { account, dropToken, useToken } from "./account.js";
import { forgetActivity, record } from "./activity.js";
import { ApiError, request } from "./api.js";
import { redraw } from "./draw.js";
import { invalidate } from "./load.js";

const RETRY_MS = 1000;

/** `fault` says why the page may be out of date, and is empty while it is not. */
export const connection = { fault: "" };
let following = new AbortController();

/** @param {string} token */
export function signIn(token) {
  following.abort();
  following = new AbortController();
  connection.fault = "";
  forgetActivity();
  // `fetch` throws on such a header, which would pass for a lost connection.
  if (/[^ -~]/.test(token)) return dropToken("a token has only ASCII characters");
  useToken(token);
  follow(following.signal);
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  let after = "0";
  while (account.token && !signal.aborted) {
    let fault = "the server cannot be reached";
    try {
      /** @type {Status} */
      const { workspace, role } = await (await request("status", { signal })).json();
      account.identity = { workspace, role };
      const response = await request(`events?after=${after}`, { signal });
      connection.fault = "";
      invalidate();
      for await (const line of lines(response)) {
        if (line.startsWith("id:")) after = line.slice(3).trim();
        if (line.startsWith("data:")) hear(JSON.parse(line.slice(5)));
      }
    } catch (error) {
      if (error instanceof ApiError) fault = error.message;
      if (error instanceof ApiError && error.status === 403) dropToken(fault);
    }
    if (signal.aborted) return;
    connection.fault = fault;
    redraw();
    await new Promise((done) => setTimeout(done, RETRY_MS));
  }
}

/** @param {ServerEvent} event */
function hear(event) {
  if (event.event === "stopping") connection.fault = "the server is stopping";
  record(event);
  invalidate(event.event === "gap" ? undefined : event);
}

/** @param {Response} response */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { value, done } = await reader.read();
    if (done) return;
    const whole = (rest + value).split("\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}
