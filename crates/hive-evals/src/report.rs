//! One static page with every result. All text in it is escaped, and it runs no script.

use std::path::Path;

use html_escape::encode_text;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::benchmark::{Arm, Benchmark, Trial};

const HEAD: &str = r#"<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src 'self' file:">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-top: 1px solid #8884; padding-top: 1rem; }
.trials { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 2rem; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #8881; padding: .7rem; border-radius: .4rem; }
ul { list-style: none; padding: 0; } li { margin: .6rem 0; overflow-wrap: anywhere; }
img { max-width: 100%; } small { display: block; opacity: .75; }
.pass { color: light-dark(#116329, #56d364); } .fail { color: light-dark(#b42318, #ff7b72); }
</style>
"#;
const IMAGE_TYPES: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

impl Benchmark {
    pub(crate) fn to_html(&self) -> String {
        let skill = encode_text(&self.skill);
        let mut parts = vec![format!("{HEAD}<title>{skill}</title><h1>{skill}</h1>")];
        for arm in [Arm::WithSkill, Arm::WithoutSkill] {
            if let Some(rate) = self.pass_rate(arm) {
                parts.push(format!(
                    "<p>{}, <b>{:.0}%</b> of the assertions hold.</p>",
                    title(arm),
                    100.0 * rate
                ));
            }
        }
        parts.extend(self.caveat().map(|caveat| format!("<p>{}</p>", encode_text(&caveat))));
        for trials in self.trials.chunk_by(|a, b| a.eval.label == b.eval.label) {
            let (label, prompt) =
                (encode_text(&trials[0].eval.label), encode_text(&trials[0].eval.prompt));
            parts.push(format!("<h2>Eval {label}</h2><pre>{prompt}</pre><div class=trials>"));
            parts.extend(trials.iter().map(section));
            parts.push("</div>".into());
        }
        parts.join("\n")
    }
}

fn section(trial: &Trial) -> String {
    let Trial { number, tokens, .. } = trial;
    let (passed, total, seconds) = (trial.passed(), trial.grades.len(), trial.time.as_secs_f64());
    let mut parts = vec![format!(
        "<section><h3>{}: {passed} of {total}</h3><small>Run {number}, {seconds:.1} s, {tokens} tokens</small>",
        title(trial.arm)
    )];
    parts.extend(
        trial.error.iter().map(|error| format!("<p class=fail>{}</p>", encode_text(error))),
    );
    parts.push("<ul>".into());
    for grade in &trial.grades {
        let (class, word) = if grade.passed { ("pass", "Pass") } else { ("fail", "Fail") };
        let (text, evidence, mark) =
            (encode_text(&grade.text), encode_text(&grade.evidence), grade.graded_by.mark());
        parts.push(format!(
            "<li><b class={class}>{word}</b> {text}<small>{evidence} ({mark})</small>"
        ));
    }
    for file in &trial.files {
        let (name, address) =
            (file.to_string_lossy(), address(&trial.folder.join("outputs").join(file)));
        parts.push(format!(r#"<li><a href="{address}">{}</a>"#, encode_text(&name)));
        if file
            .extension()
            .is_some_and(|end| IMAGE_TYPES.iter().any(|it| end.eq_ignore_ascii_case(it)))
        {
            parts.push(format!(r#"<br><img alt="" src="{address}">"#));
        }
    }
    parts.push(format!(
        "</ul><details><summary>The answer</summary><pre>{}</pre></details></section>",
        encode_text(&trial.answer)
    ));
    parts.concat()
}

fn title(arm: Arm) -> &'static str {
    match arm {
        Arm::WithSkill => "With the skill",
        Arm::WithoutSkill => "Without the skill",
    }
}

fn address(path: &Path) -> String {
    let encode = |part: &std::ffi::OsStr| {
        percent_encode(part.as_encoded_bytes(), NON_ALPHANUMERIC).to_string()
    };
    path.iter().map(encode).collect::<Vec<_>>().join("/")
}
