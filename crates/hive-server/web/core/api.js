// Requests to the server.

/** @import { Reason } from "../types.js" */

import { account, dropToken } from "./account.js";

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer @param {Reason} reason */
  constructor(status, { message, hint }) {
    super(message);
    this.status = status;
    this.hint = hint;
  }
}

/**
 * Throws an `ApiError` unless the request succeeds.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options = {}) {
  const { token } = account;
  const headers = { ...options.headers, authorization: `Bearer ${token}` };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ApiError(0, { message: "the server cannot be reached" });
  });
  if (response.ok) return response;
  // A proxy's refusal is not JSON.
  const body = await response.json().catch(() => null);
  const reason = body?.error ?? { message: `the server answered ${response.status}` };
  if (response.status === 401 && token === account.token) dropToken(reason.message);
  throw new ApiError(response.status, reason);
}

/** @param {string} path @param {object} body */
export async function post(path, body) {
  const headers = { "content-type": "application/json" };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** @param {File} file @returns {Promise<string>} its id */
export async function upload(file) {
  const path = `uploads?name=${encodeURIComponent(file.name)}`;
  return (await (await request(path, { method: "POST", body: file })).json()).id;
}

/** @param {string} id */
export const taskPath = (id) => `tasks/${encodeURIComponent(id)}`;

/** @param {string} name */
export const skillPath = (name) => `skills/${encodeURIComponent(name)}`;

/** @param {string} owner the path of a task or a skill @param {string} path */
export const filePath = (owner, path) => `${owner}/file?path=${encodeURIComponent(path)}`;
