use std::collections::BTreeMap;

use hive_core::text::shorten;
use html_escape::encode_text as text;

use super::{PlanReport, StepAttempt};

const STYLE: &str = include_str!("page.css");
const BOX: (usize, usize) = (168, 46);
const GAP: (usize, usize) = (20, 36);

impl PlanReport {
    /// The report as one page, which loads nothing and runs no script.
    pub fn to_html(&self) -> String {
        let (run, title) = (&self.run, self.title());
        let mut parts = vec![
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">".to_owned(),
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">".into(),
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">".into(),
            format!("<title>{0}</title>\n<style>\n{STYLE}</style>\n<h1>{0}</h1>", text(&title)),
            format!("<p>Run {}, started {}, in {}.</p>", code(&run.id), text(&run.started), code(&run.folder.to_string_lossy())),
        ];
        parts.extend(
            run.error
                .as_deref()
                .map(|it| format!("<p class=\"failed\">It failed: {}</p>", text(it))),
        );
        parts.push(self.svg());
        let escalations = self.escalations.iter().map(|it| {
            vec![link(&it.node), code(&it.check), code(&it.evidence), text(&it.reason).into()]
        });
        parts.push(table(
            "Escalated",
            &["Step", "Check", "Evidence", "Why Hive stopped"],
            escalations,
        ));
        let causes = self.root_causes.iter().map(|it| {
            vec![link(&it.node), link(&it.detected_at), code(&it.check), code(&it.evidence)]
        });
        parts.push(table("Root causes", &["Cause", "Found at", "Check", "Evidence"], causes));
        let repairs = self.repairs.iter().map(|it| {
            vec![
                link(&it.node),
                code(&it.action.to_string()),
                text(&it.change).into(),
                text(&it.result).into(),
            ]
        });
        parts.push(table("Repairs", &["Step", "Action", "Change", "Result"], repairs));
        parts.push(table(
            "Files",
            &["Path"],
            self.files.iter().map(|it| vec![code(&it.to_string_lossy())]),
        ));

        parts.push("<h2>Steps</h2>".into());
        for (step, fate) in self.fates() {
            let node = text(&step.node);
            parts.push(format!("<section id=\"step-{node}\" class=\"{fate}\"><h3>{node} <small>{fate}</small></h3><ul>"));
            parts.extend(
                step.attempts.iter().map(|it| attempt(it, step.accepted == Some(it.number))),
            );
            parts.extend(
                step.unverified.iter().map(|it| format!("<li>Unverified: {}</li>", code(it))),
            );
            parts.extend(self.excerpt(step).map(|it| format!("<li>Output: {}</li>", code(&it))));
            parts.push("</ul></section>".into());
        }
        parts.retain(|it| !it.is_empty());
        parts.join("\n") + "\n</html>\n"
    }

    /// One row for each depth.
    fn svg(&self) -> String {
        let drawing = self.drawing();
        let mut rows: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, (step, _)) in drawing.nodes.iter().enumerate() {
            rows.entry(step.depth).or_default().push(position);
        }
        let pitch = (BOX.0 + GAP.0, BOX.1 + GAP.1);
        let widest = rows.values().map(Vec::len).max().unwrap_or(1);
        let mut places = vec![(0, 0, 0); drawing.nodes.len()];
        for (row, members) in rows.values().enumerate() {
            for (column, position) in members.iter().enumerate() {
                let x = (2 * column + 1 + widest - members.len()) * pitch.0 / 2;
                places[*position] = (x, row * pitch.1 + 2, row);
            }
        }
        let edges = drawing.edges.iter().map(|(from, to)| {
            let ((x1, top, from_row), (x2, y2, to_row)) = (places[*from], places[*to]);
            // An edge that skips rows bows out, so as not to hide behind their boxes.
            let (y1, bow) = (top + BOX.1, if to_row > from_row + 1 { BOX.0 * 3 / 4 } else { 0 });
            let (near, far) = (y1 + GAP.1 / 2, y2.saturating_sub(GAP.1 / 2));
            format!(
                "<path d=\"M{x1} {y1}C{} {near} {} {far} {x2} {y2}\" marker-end=\"url(#tip)\"/>\n",
                x1 + bow,
                x2 + bow
            )
        });
        let nodes = drawing.nodes.iter().zip(&places).map(|((step, fate), (x, y, _))| {
            let (node, room) = (text(&step.node), if step.node.is_ascii() { 20 } else { 11 });
            format!(
                "<a href=\"#step-{node}\" class=\"{fate}\"><title>{node}</title>\
                 <rect x=\"{}\" y=\"{y}\" width=\"{}\" height=\"{}\" rx=\"6\"/>\
                 <text x=\"{x}\" y=\"{}\">{}</text><text x=\"{x}\" y=\"{}\" class=\"fate\">{fate}</text></a>\n",
                x - BOX.0 / 2,
                BOX.0,
                BOX.1,
                y + 20,
                text(&shorten(&step.node, room)),
                y + 37,
            )
        });
        let body: String = edges.chain(nodes).collect();
        format!(
            "<figure><svg width=\"{}\" height=\"{}\" role=\"img\" aria-label=\"The plan's graph\">\n\
             <marker id=\"tip\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"7\" markerHeight=\"7\" \
             orient=\"auto\"><polygon points=\"0,0 8,4 0,8\"/></marker>\n{body}</svg>{}</figure>",
            widest * pitch.0 + BOX.0 / 4,
            rows.len() * pitch.1 + 4 - GAP.1,
            drawing.caption.map(|it| format!("<figcaption>{it}</figcaption>")).unwrap_or_default(),
        )
    }
}

fn attempt(attempt: &StepAttempt, is_accepted: bool) -> String {
    let adapted = attempt.adapted.iter().map(|it| format!("<li>Adapter: {}</li>", code(it)));
    let checks = attempt.checks.iter().map(|it| {
        let check = format!(
            "{} <small>{}</small>",
            code(&it.check),
            if it.gate { "gate" } else { "watched" }
        );
        match &it.evidence {
            None => format!("<li>Passed {check}</li>"),
            Some(found) => {
                format!("<li><b class=\"failed\">Failed</b> {check}: {}</li>", code(found))
            }
        }
    });
    let advice = attempt
        .advice
        .as_deref()
        .map(|it| format!("<li>A model's advice: <q>{}</q></li>", text(it)));
    let details: String = adapted.chain(checks).chain(advice).collect();
    let accepted = if is_accepted { ", accepted" } else { "" };
    format!(
        "<li>Attempt {} with {}{accepted}<ul>{details}</ul></li>",
        attempt.number,
        code(&attempt.skill)
    )
}

/// Nothing, if there are no rows.
fn table(title: &str, heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<String> =
        rows.map(|it| format!("<tr><td>{}</td></tr>", it.join("</td><td>"))).collect();
    if rows.is_empty() {
        return String::new();
    }
    format!(
        "<h2>{title}</h2>\n<table><tr><th>{}</th></tr>\n{}</table>",
        heads.join("</th><th>"),
        rows.join("\n")
    )
}

fn code(content: &str) -> String {
    format!("<code>{}</code>", text(content))
}

/// An id holds no character that an attribute would have to escape.
fn link(node: &str) -> String {
    format!("<a href=\"#step-{0}\">{0}</a>", text(node))
}
