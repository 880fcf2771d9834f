//! The engines and the workbenches that the other language knows by number.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hive_facade::{Error, ErrorKind, Event};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::engine::Engine;
use crate::failure::{Answer, Failure, read, unknown_method};
use crate::workbench::Bench;

/// A server that never reads them must not pile them up.
const MAX_WARNINGS: usize = 100;

#[derive(Default)]
pub(crate) struct Objects {
    made: AtomicU32,
    all: Mutex<HashMap<u32, Object>>,
    /// Those that no caller has been given yet.
    warnings: Arc<Mutex<Vec<String>>>,
}

#[derive(Clone)]
enum Object {
    Engine(Arc<Engine>),
    Workbench(Arc<Bench>),
}

impl Objects {
    pub(crate) async fn call(&self, target: u32, method: &str, arguments: &str) -> Answer {
        let arguments: Value = serde_json::from_str(arguments)
            .map_err(|fault| Failure::Argument(format!("an argument cannot be read: {fault}")))?;
        let object = self.all.lock().get(&target).cloned();
        let made = match (object, method) {
            (None, "open") => {
                Object::Engine(Engine::open(arguments, self.listener()).await?.into())
            }
            (Some(Object::Engine(engine)), "workspace") => {
                Object::Engine(engine.workspace(arguments).await?.into())
            }
            (Some(Object::Engine(engine)), "workbench") => {
                let bench = engine.hive.workbench(read::<hive_facade::Request>(arguments)?).await?;
                Object::Workbench(Arc::new(Bench::new(bench)))
            }
            (Some(Object::Engine(engine)), _) => return engine.call(method, arguments).await,
            (Some(Object::Workbench(bench)), _) => return bench.call(method, arguments).await,
            (None, _) if target == 0 => return Err(unknown_method(method)),
            (None, _) => return Err(Error::new(ErrorKind::Refused, "it is closed").into()),
        };
        let number = self.made.fetch_add(1, Ordering::Relaxed) + 1;
        self.all.lock().insert(number, made);
        Ok(json!(number))
    }

    pub(crate) fn describe(&self, target: u32) -> Option<Value> {
        let object = self.all.lock().get(&target).cloned();
        if let Some(Object::Workbench(bench)) = object { bench.describe() } else { None }
    }

    pub(crate) fn remove(&self, target: u32) {
        let object = self.all.lock().remove(&target);
        drop(object);
    }

    pub(crate) async fn close_all(&self) {
        let all = std::mem::take(&mut *self.all.lock());
        let close = async |object| match object {
            Object::Engine(engine) => engine.hive.close().await,
            Object::Workbench(bench) => drop(bench.close().await),
        };
        futures::future::join_all(all.into_values().map(close)).await;
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    fn listener(&self) -> impl Fn(Event) + Clone + Send + Sync + use<> {
        let warnings = Arc::clone(&self.warnings);
        move |event| {
            if let Event::Warning { message } = event {
                let mut warnings = warnings.lock();
                if warnings.len() < MAX_WARNINGS && !warnings.contains(&message) {
                    warnings.push(message);
                }
            }
        }
    }
}
