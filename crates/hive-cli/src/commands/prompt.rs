use hive_facade::{Request, Result};
use serde_json::json;

use crate::args::{Common, Engine};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn prompt(common: &Common, request: Request, engine: &Engine) -> Result<Verdict> {
    let setup = Setup::new(common)?.engine(engine)?;
    let hive = setup.build_and_warn().await?;
    let preview = hive.prompt(request).await;
    hive.close().await;
    let preview = preview?;
    if common.json {
        console::json(&json!(preview));
        return Ok(Verdict::Success);
    }
    console::line(format_args!("--- system\n{}\n--- tools", preview.prompt.system));
    for tool in &preview.prompt.tools {
        console::line(format_args!("{}: {}", tool.name, tool.description));
    }
    for message in &preview.prompt.messages {
        console::line(format_args!("--- user\n{}", message.text()));
    }
    console::line(format_args!("--- {} tokens, with the tools", preview.prompt_tokens));
    Ok(Verdict::Success)
}
