// Every script that waits for a person.

import { connection } from "../core/connection.js";
import { html } from "../core/lit.js";
import { approvalCards, loadApprovals } from "../parts/approvals.js";
import { quiet, shown } from "../parts/widgets.js";

export function approvalsPage() {
  const count = shown(loadApprovals(), ({ approvals: { length } }) => {
    if (connection.fault) return quiet("The server is away.");
    if (length === 0) return quiet("Nothing is waiting.");
    return quiet(length === 1 ? "1 script is waiting." : `${length} scripts are waiting.`);
  });
  return html`<div class="narrow">
    <h1 tabindex="-1" data-focus>Approvals</h1>
    <div role="status">${count}</div>
    ${approvalCards()}
  </div>`;
}
