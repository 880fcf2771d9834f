//! The full stack in three lines. With no model named, the best intent answers.
//!
//! Add `.model("default", "openai:gpt-5.6")` to the builder, and a model does.
#![expect(clippy::print_stdout, reason = "an example shows its result")]

use hive_facade::scripts::Scripts;
use hive_facade::{Hive, Request, Result};

#[tokio::main]
async fn main() -> Result<()> {
    let hive = Hive::builder().bundled_skills().scripts(Scripts::on()).build().await?;
    let outcome = hive.run(Request::new("count the words").file("README.md")).await?;
    println!("{}", outcome.text());
    Ok(())
}
