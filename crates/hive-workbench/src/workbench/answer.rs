//! A whole run on a workbench: by the model, or else by an intent.

use std::sync::Arc;

use hive_core::{Event, Message, Outcome, Reply, Result, Setting};

use crate::Workbench;
use crate::run::invalid;

impl Workbench {
    /// Answers the request, and closes.
    pub(crate) async fn answer(self) -> Result<Outcome> {
        let run = Arc::clone(self.turn().run());
        let has_model = run.agent.is_some() && self.turn().request.intent.is_none();
        self.check(has_model)?;
        let outcome = Box::pin(self.outcome(has_model)).await;
        let files = self.close().await;
        if let (Err(_), Some(file)) = (&outcome, files.first()) {
            run.events.warn(format!("the run's files are kept, such as {}", file.display()));
        }
        let outcome = outcome?.with_files(files).with_warnings(run.warnings.take());
        run.events.emit(Event::Finished(Box::new(outcome.clone())));
        Ok(outcome)
    }

    async fn outcome(&self, has_model: bool) -> Result<Outcome> {
        let stop = self.turn().stop();
        let outcome = if has_model {
            let start = async {
                self.session().copy_inputs().await?;
                self.start_turn().await
            };
            match stop.race(start).await {
                // The agent watches for a stop itself, so as to tell what it had done by then.
                Ok(turn) => return turn?.answer().await,
                Err(stopped) => stopped,
            }
        } else {
            let direct = async {
                self.session().copy_inputs().await?;
                self.answer_directly().await
            };
            stop.race(direct).await.unwrap_or_else(Ok)?
        };
        let request = &self.turn().request;
        let mut history = request.history.clone();
        if let Some(history) = history.as_mut().filter(|_| outcome.is_answered()) {
            history.messages.push(Message::User(request.message.clone()));
            history.messages.push(Message::Assistant(Reply::say(outcome.text())));
        }
        Ok(outcome.with_history(history))
    }

    fn check(&self, has_model: bool) -> Result<()> {
        let request = &self.turn().request;
        let names_its_work = request.intent.is_some() || !has_model && !request.skills.is_empty();
        if request.message.trim().is_empty() && !names_its_work {
            return Err(invalid("the message is empty").with_hint("say what you want done"));
        }
        if has_model && !(request.params.is_empty() && request.typed_params.is_empty()) {
            return Err(invalid("parameters are for an intent, but a model would answer")
                .with_hint(format!("name the intent with {}", Setting::Intent(""))));
        }
        if !has_model && request.output_schema.is_some() {
            return Err(invalid("a schema for the answer needs a model")
                .with_hint("an intent has its own, in `returns`"));
        }
        Ok(())
    }
}
