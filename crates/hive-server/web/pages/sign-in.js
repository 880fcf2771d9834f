// Asks for a token.

import { account } from "../core/account.js";
import { decoded } from "../core/address.js";
import { signIn } from "../core/connection.js";
import { html, nothing } from "../core/lit.js";
import { code, failure } from "../parts/widgets.js";

/** The token in a link that `hive serve` printed. @param {string} text */
export function tokenIn(text) {
  const token = text.match(/#token=(.+)$/)?.[1];
  return token && decoded(token);
}

export function signInPage() {
  /** @param {SubmitEvent} event */
  const onSubmit = (event) => {
    event.preventDefault();
    const text =
      `${new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")}`.trim();
    signIn(tokenIn(text) ?? text);
  };
  return html`<form class="card sign-in" @submit=${onSubmit}>
    <h1>Sign in</h1>
    ${account.refusal ? failure({ message: account.refusal }) : nothing}
    <p class="quiet">
      Paste the link that ${code("hive serve")} printed, or a token from ${code("hive token create")}.
    </p>
    <label>Token <input name="token" type="password" autocomplete="off" required data-focus /></label>
    <button class="main">Sign in</button>
  </form>`;
}
