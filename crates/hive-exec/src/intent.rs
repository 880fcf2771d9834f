use hive_core::text::{abridge, shorten};
use hive_core::{Admitted, Effect, Error, ErrorKind, Event, Intent, Result, Schema, Setting};
use hive_io::blocking;
use serde_json::Value;

use crate::call::Call;
use crate::integers::IntegerRange;
use crate::{Runtime, Session, paths};

/// A result is parsed, so it cannot be cut as a script's output is.
const MAX_RESULT_CHARACTERS: usize = 1_000_000;
const LONG_NUMBER_HINT: &str =
    "give it as a string; a parameter that may be rounded says so with `\"format\": \"double\"`";

/// An intent's value or, if its script failed or broke the declaration, what went wrong.
pub type IntentResult = std::result::Result<Value, String>;

impl Session {
    /// Calls an intent, confined. Its parameters and its result are held to their schemas.
    pub async fn call_intent(
        &self,
        skill: &Admitted,
        intent: &Intent,
        params: &Value,
    ) -> Result<IntentResult> {
        self.call_intent_within(skill, intent, params, MAX_RESULT_CHARACTERS).await
    }

    /// The same, for a result of up to `most` characters.
    pub async fn call_intent_within(
        &self,
        skill: &Admitted,
        intent: &Intent,
        params: &Value,
        most: usize,
    ) -> Result<IntentResult> {
        let in_intent = |error: Error| error.context(format_args!("the intent `{}`", intent.name));
        let returns = intent.returns.as_ref().map(Schema::new).transpose().map_err(in_intent)?;
        self.check_params(skill, intent, params).await.map_err(in_intent)?;

        let (script, args) = match (&intent.script, &skill.skill().manifest().entry) {
            (Some(script), _) => (script.clone(), Vec::new()),
            (None, Some(entry)) => (entry.clone(), vec![intent.name.clone()]),
            (None, None) => {
                return Err(in_intent(Error::new(ErrorKind::InvalidSkill, "no script")));
            }
        };
        let integers = IntegerRange::of(runtime_of(skill, &script).await);
        integers.check_parameters(params, &intent.params).map_err(|fault| {
            in_intent(Error::new(ErrorKind::InvalidInput, fault)).with_hint(LONG_NUMBER_HINT)
        })?;
        let call = Call {
            script,
            args,
            stdin: params.to_string(),
            is_module: intent.script.is_none(),
            max_output: Some(most),
            ..Call::default()
        };
        if intent.effect == Effect::Effectful {
            let (skill, intent) = (skill.name().clone(), intent.name.clone());
            self.events.emit(Event::EffectStarted { skill, intent });
        }
        let mut report = self.run(skill, call).await?;
        let value = if report.output.succeeded() {
            let cut_at = report.output.truncated.then_some(most);
            parse(&report.output.stdout, cut_at, integers, returns.as_ref())
        } else {
            let limit = self.scripts().limits.max_output;
            report.output.stdout = abridge(&report.output.stdout, limit).into_owned();
            report.output.stderr = abridge(&report.output.stderr, limit).into_owned();
            Err(report.to_string())
        };
        self.report_use(skill, report.output.status, value.is_ok());
        Ok(value)
    }

    async fn check_params(&self, skill: &Admitted, intent: &Intent, params: &Value) -> Result<()> {
        Schema::new(&intent.params)?.check(params)?;
        let files: Vec<String> = intent
            .file_parameters()
            .filter_map(|it| params[it].as_str())
            .map(str::to_owned)
            .collect();
        if !files.is_empty() {
            let (folder, session, skill) = (self.folder().await?, self.clone(), skill.clone());
            return blocking(move || {
                let scripts = session.scripts();
                let grants = scripts.grants_for(skill.skill().manifest())?;
                let granted = [grants.read, grants.write].concat();
                let hint = format!("the user copies a file there with {}", Setting::File(""));
                let find = |file: &String| {
                    paths::resolve(&folder.path, &granted, file, "the work folder").map(drop)
                };
                files.iter().try_for_each(find).map_err(|error| error.with_hint(hint))
            })
            .await;
        }
        Ok(())
    }
}

async fn runtime_of(skill: &Admitted, script: &str) -> Option<Runtime> {
    if let Some(runtime) = Runtime::of_extension(script.as_ref()) {
        return Some(runtime);
    }
    let (skill, script) = (skill.clone(), script.to_owned());
    blocking(move || Runtime::of_script(&paths::in_skill(&skill, &script).ok()?)).await
}

fn parse(
    stdout: &str,
    cut_at: Option<usize>,
    integers: IntegerRange,
    returns: Option<&Schema>,
) -> IntentResult {
    let value = serde_json::from_str(stdout).map_err(|fault| {
        if let Some(most) = cut_at {
            return format!("The result has over {most} characters; write it to a file.");
        }
        let masked = if stdout.contains("***") { " with its secrets masked" } else { "" };
        format!(
            "The script's output is not JSON{masked} ({fault}): {}",
            shorten(stdout.trim(), 500)
        )
    })?;
    integers.check_result(stdout)?;
    match returns.map(|schema| schema.check(&value)) {
        Some(Err(fault)) => Err(format!("The result is not as `returns` declares: {fault}")),
        _ => Ok(value),
    }
}
