use hive_core::text::one_line;

use super::{PlanReport, StepAttempt};

const STYLES: [(&str, &str); 6] = [
    ("done", "#d7f5dd"),
    ("repaired", "#fff1bd"),
    ("suspect", "#ffdfbd"),
    ("escalated", "#ffd4d4"),
    ("unconfirmed", "#e1e6ff"),
    ("waiting", "#eeeeee"),
];

impl PlanReport {
    /// The report in Markdown, with the graph in Mermaid.
    pub fn to_markdown(&self) -> String {
        let run = &self.run;
        let name = run.name.as_deref().map_or("Plan".into(), code);
        let mut lines = vec![
            format!("# {name}: {}\n", run.status),
            format!(
                "Run `{}`, started {}, in {}.\n",
                run.id,
                run.started,
                code(&run.folder.to_string_lossy())
            ),
        ];
        lines.extend(run.error.as_deref().map(|it| format!("It failed: {}\n", code(it))));
        lines.push(self.mermaid());
        let mut section = |title: &str, items: Vec<String>| {
            lines.extend(
                (!items.is_empty()).then(|| format!("## {title}\n\n{}\n", items.join("\n"))),
            );
        };
        let escalations = self.escalations.iter().map(|it| {
            format!(
                "- `{}` failed {}, and {}.\n  - Evidence: {}",
                it.node,
                code(&it.check),
                it.reason,
                code(&it.evidence)
            )
        });
        section("Escalated", escalations.collect());
        let causes = self.root_causes.iter().map(|it| {
            format!(
                "- `{}`, found by {} at `{}`.\n  - Evidence: {}",
                it.node,
                code(&it.check),
                it.detected_at,
                code(&it.evidence)
            )
        });
        section("Root causes", causes.collect());
        let repairs = self.repairs.iter().zip(1..).map(|(it, number)| {
            format!(
                "{number}. `{}` at `{}`: {}\n   - Result: {}",
                it.action,
                it.node,
                code(&it.change),
                code(&it.result)
            )
        });
        section("Repairs", repairs.collect());
        section(
            "Files",
            self.files.iter().map(|it| format!("- {}", code(&it.to_string_lossy()))).collect(),
        );

        lines.push("## Steps\n".into());
        for (step, fate) in self.fates() {
            lines.push(format!("### `{}`: {fate}\n", step.node));
            lines.extend(
                step.attempts.iter().map(|it| attempt(it, step.accepted == Some(it.number))),
            );
            lines.extend(step.unverified.iter().map(|it| format!("- Unverified: {}", code(it))));
            lines.extend(self.excerpt(step).map(|it| format!("- Output: {}", code(&it))));
            lines.push(String::new());
        }
        lines.join("\n")
    }

    fn mermaid(&self) -> String {
        let drawing = self.drawing();
        let nodes = drawing.nodes.iter().enumerate();
        let nodes = nodes
            .map(|(at, (step, fate))| format!("  n{at}[\"{}: {fate}\"]:::{fate}\n", step.node));
        let edges = drawing.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}\n"));
        let used = STYLES.iter().filter(|(name, _)| drawing.nodes.iter().any(|it| it.1 == *name));
        let styles = used.map(|(name, fill)| format!("  classDef {name} fill:{fill},color:#111\n"));
        let body: String = nodes.chain(edges).chain(styles).collect();
        let caption = drawing.caption.map(|it| format!("\n{it}\n")).unwrap_or_default();
        format!("```mermaid\nflowchart TD\n{body}```\n{caption}")
    }
}

fn attempt(attempt: &StepAttempt, is_accepted: bool) -> String {
    let accepted = if is_accepted { ", accepted" } else { "" };
    let mut lines =
        vec![format!("- Attempt {} with {}{accepted}", attempt.number, code(&attempt.skill))];
    lines.extend(attempt.adapted.iter().map(|it| format!("  - Adapter: {}", code(it))));
    lines.extend(attempt.checks.iter().map(|it| {
        let check = format!("{} ({})", code(&it.check), if it.gate { "gate" } else { "watched" });
        match &it.evidence {
            None => format!("  - Passed {check}"),
            Some(evidence) => format!("  - **Failed** {check}: {}", code(evidence)),
        }
    }));
    lines.extend(attempt.advice.as_deref().map(|it| format!("  - A model's advice: {}", code(it))));
    lines.join("\n")
}

/// A code span, in which no text is markup.
fn code(text: &str) -> String {
    let text = one_line(text);
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}
