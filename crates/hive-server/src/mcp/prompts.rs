//! Skills as prompts, which a client offers its user as commands.

use std::path::Path;

use hive_facade::{Hive, Request, Result, text};
use rmcp::model::{
    GetPromptResult, ListPromptsResult, Prompt, PromptArgument, PromptMessage, Role,
};

pub(super) const ARGUMENT: &str = "arguments";
const PAGE: usize = 100;
const MAX_DESCRIPTION: usize = 1024;

/// The page that starts after this name.
pub(super) async fn list(hive: &Hive, after: Option<String>) -> Result<ListPromptsResult> {
    let (catalog, after) = (hive.catalog().await?, after.unwrap_or_default());
    let skills = catalog.skills().map(|skill| skill.manifest());
    let mut skills = skills.filter(|skill| skill.user_invocable && *skill.name.as_str() > *after);
    let mut prompts = Vec::new();
    for skill in skills.by_ref().take(PAGE) {
        let argument = PromptArgument::new(ARGUMENT).with_description("What to do with the skill");
        let description = text::shorten(&skill.description, MAX_DESCRIPTION);
        prompts.push(Prompt::new(skill.name.as_str(), Some(description), Some(vec![argument])));
    }
    let next_cursor = skills.next().and(prompts.last()).map(|last| last.name.clone());
    let mut page = ListPromptsResult::with_all_items(prompts);
    page.next_cursor = next_cursor;
    Ok(page)
}

pub(super) async fn get(
    hive: &Hive,
    folder: &Path,
    name: &str,
    arguments: &str,
) -> Result<GetPromptResult> {
    let request = Request::new(format!("/{name} {arguments}")).skill(name);
    let instructions =
        hive.workbench(request.client_driven().workdir(folder)).await?.instructions();
    let texts = [instructions, arguments.to_owned()].into_iter().filter(|text| !text.is_empty());
    Ok(GetPromptResult::new(texts.map(|text| PromptMessage::new_text(Role::User, text)).collect()))
}
