// Who is signed in. The token stays in this tab, and travels only in a header.

/** @import { Role } from "../types.js" */

import { refocus } from "./draw.js";

/** @type {Role[]} */
const ROLES = ["node", "read", "run", "publish", "admin"];

export const account = {
  token: sessionStorage.getItem("token") ?? "",
  /**
   * Known once the server has accepted the token.
   * @type {{ workspace: string, role: Role } | null}
   */
  identity: null,
  /** Why the last token was dropped. */
  refusal: "",
};

/** @param {Role} role */
export const can = (role) => ROLES.indexOf(account.identity?.role ?? "node") >= ROLES.indexOf(role);

/** @param {string} token */
export function useToken(token) {
  Object.assign(account, { token, identity: null, refusal: "" });
  sessionStorage.setItem("token", token);
  refocus();
}

/** @param {string} reason */
export function dropToken(reason) {
  useToken("");
  account.refusal = reason;
}

/** Reloading leaves nothing of the workspace in memory. */
export function signOut() {
  sessionStorage.removeItem("token");
  history.replaceState(null, "", location.pathname);
  location.reload();
}
