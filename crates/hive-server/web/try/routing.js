// Which skills a message would get, and why.

/** @import { Routing } from "../types.js" */

import { link } from "../core/address.js";
import { html, nothing } from "../core/lit.js";
import { badge, figures, quiet, sentence, warnings } from "../parts/widgets.js";

/** @param {Routing} routing */
export function routingView(routing) {
  const { prompt_tokens: sent, tokens_with_all_skills: all, reasons = [] } = routing;
  const saved = `${all > 0 ? Math.round(100 - (100 * sent) / all) : 0}%`;
  const matched = reasons.filter(({ score, state }) => score > 0 || state !== "listed");
  return html`<section class="card routing" aria-label="Routing" aria-live="polite">
    <h2>Routing</h2>
    ${figures({ "tokens sent": sent, "with every skill": all, saved })}
    ${warnings(routing.warnings ?? [])}
    ${matched.length > 0 ? html`<ul>${matched.map(reason)}</ul>` : quiet("No skill matches.")}
  </section>`;
}

/** @param {NonNullable<Routing["reasons"]>[number]} reason */
function reason({ name, description, state, score, needed, words, refusal }) {
  const chips = words.map(
    (word) =>
      html`<span class="chip">${word.text}
        <span class="quiet">${word.field} ${word.score.toFixed(2)}</span></span>`,
  );
  return html`<li>
    <div class="row">
      <a href=${link("skills", name)} title=${description}><b>${name}</b></a> ${badge(state)}
      <span class="end quiet">
        score <b>${score.toFixed(2)}</b>${needed === null ? "" : `, needs ${needed.toFixed(2)}`}
      </span>
    </div>
    ${chips} ${refusal ? html`<p class="notice error">${sentence(refusal)}</p>` : nothing}
  </li>`;
}
