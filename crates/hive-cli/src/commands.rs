mod authoring;
mod catalog;
mod chat;
mod clean;
mod discover;
mod doctor;
mod eval;
mod examples;
mod exec;
mod flow;
mod hook;
mod install;
mod manual;
mod needs;
mod policy;
mod prompt;
mod run;
mod search;
mod serving;
mod sharing;
mod test;

use hive_facade::Result;

use crate::args::{Cli, Command, ScriptFlags};
use crate::console::Verdict;

pub(crate) async fn dispatch(Cli { command, common, program }: Cli) -> Result<Verdict> {
    match command {
        Command::List { all } => catalog::list(&common, all).await,
        Command::Show { name } => catalog::show(&common, &name).await,
        Command::New { name } => authoring::new(&common, &name),
        Command::Validate { paths } => authoring::validate(&common, &paths),
        Command::Installing(command) => install::install(&common, &command).await,
        Command::Sharing(command) => Box::pin(sharing::share(&common, &command)).await,
        Command::Search(args) if args.discovery.remote => {
            Box::pin(discover::discover(&common, &args)).await
        }
        Command::Search(args) => Box::pin(search::search(&common, &args)).await,
        Command::Eval(args) => Box::pin(eval::eval(&common, &args)).await,
        Command::Test(args) => Box::pin(test::test(&common, &args)).await,
        Command::Examples(args) => Box::pin(examples::examples(&common, &args)).await,
        Command::Hook { command: None } => Ok(Box::pin(hook::answer(common)).await),
        Command::Hook { command: Some(command) } => hook::edit(&common, &command, &program),
        Command::Prompt { message, named, engine } => {
            prompt::prompt(
                &common,
                run::request(&message, &named, &engine.scripts.files, &engine.scripts),
                &engine,
            )
            .await
        }
        Command::Run(args) => run::run(&common, args).await,
        Command::Chat(args) => chat::chat(&common, &args).await,
        Command::Exec(args) => exec::exec(&common, args).await,
        Command::Prepare { names, install, confinement } => {
            needs::prepare(
                &common,
                &names,
                &ScriptFlags { confinement, install, ..ScriptFlags::default() },
            )
            .await
        }
        Command::Clean { older_than, dry_run } => clean::clean(&common, older_than, dry_run).await,
        Command::Flow { command, cluster } => {
            Box::pin(flow::flow(&common, &command, &cluster)).await
        }
        Command::Worker(args) => Box::pin(crate::cluster::work(&common, &args)).await,
        Command::Mcp(engine) => Box::pin(serving::mcp(&common, &engine)).await,
        Command::Serve(args) => Box::pin(serving::serve(&common, &args)).await,
        Command::Token { command, store } => serving::token(&common, &command, &store).await,
        Command::Policy(command) => policy::policy(&common, &command).await,
        Command::Completions { shell } => Ok(manual::completions(shell)),
        Command::Man { folder } => manual::man(&folder),
        Command::Containerfile => Ok(manual::containerfile()),
        Command::Doctor { self_test: true, engine } => {
            Box::pin(doctor::self_test(&common, &engine, &program)).await
        }
        Command::Doctor { engine, .. } => doctor::doctor(&common, &engine).await,
    }
}
