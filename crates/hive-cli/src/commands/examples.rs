use hive_facade::Result;
use serde_json::json;

use crate::args::{Common, Examples};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn examples(common: &Common, args: &Examples) -> Result<Verdict> {
    let hive = Setup::new(common)?.model(&args.model)?.build_with_model().await?;
    let written = hive.write_examples(&args.names, &args.languages).await?;
    console::print(common.json, &json!({ "skills": written }), || {
        let mut lines = Vec::new();
        for examples in &written {
            lines.push(examples.skill.to_string());
            lines.extend(examples.requests.iter().map(|request| format!("  {request}")));
        }
        lines
    });
    if written.is_empty() {
        console::note("Every skill has its examples. Name a skill to have them written again.");
    }
    let lacking: Vec<_> = written.iter().filter(|it| it.requests.is_empty()).collect();
    for examples in &lacking {
        console::note(format_args!("error: the model wrote none for `{}`", examples.skill));
    }
    Ok(lacking.is_empty().into())
}
