use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::Handle;

use crate::call::{self, CALLER, Call};
use crate::failure::Failure;
use crate::objects::Objects;

/// The longest that a program's exit waits for a server to end, and then for a file to be copied.
const PATIENCE: Duration = Duration::from_secs(3);

/// The threads, engines and workbenches of one interpreter. In the child of a `fork` it does nothing,
/// and that needs a new one.
pub struct Runtime {
    threads: Mutex<Option<tokio::runtime::Runtime>>,
    handle: Handle,
    objects: Arc<Objects>,
    process: u32,
}

impl Runtime {
    /// Starts its threads.
    pub fn new() -> io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        // Unoptimised, a run's future is large.
        let threads =
            builder.thread_name("hive").thread_stack_size(8 << 20).enable_all().build()?;
        Ok(Self {
            handle: threads.handle().clone(),
            threads: Mutex::new(Some(threads)),
            objects: Arc::default(),
            process: std::process::id(),
        })
    }

    /// Calls a method of the engine or the workbench with this number. `open`, of 0, makes an engine.
    /// The arguments are a JSON object.
    pub fn start(&self, target: u32, method: &str, arguments: &str) -> Call {
        let (call, caller) = call::pair();
        if !self.is_here() {
            return call;
        }
        let (objects, method, arguments) =
            (Arc::clone(&self.objects), method.to_owned(), arguments.to_owned());
        self.handle.spawn(CALLER.scope(Arc::clone(&caller), async move {
            let work = AssertUnwindSafe(Box::pin(objects.call(target, &method, &arguments)))
                .catch_unwind();
            let answer = match caller.cancel.run_until_cancelled(work).await {
                Some(Ok(answer)) => answer,
                Some(Err(_)) => {
                    Err(Failure::Internal(format!("`{method}` panicked; this is a fault in Hive")))
                }
                None => Err(Failure::Cancelled),
            };
            let warnings = objects.take_warnings();
            caller.send(&match answer {
                Ok(result) => json!({ "result": result, "warnings": warnings }),
                Err(failure) => json!({ "error": failure.to_json(), "warnings": warnings }),
            });
        }));
        call
    }

    /// Hands a call's next message to `receive`, on another thread.
    pub fn on_next(&self, call: &Call, receive: impl FnOnce(String) + Send + 'static) {
        self.handle.spawn(call.next().map(receive));
    }

    /// A workbench's instructions, tools and active skills, as JSON. It is `null` if there is no such workbench.
    pub fn describe(&self, workbench: u32) -> String {
        json!(self.is_here().then(|| self.objects.describe(workbench))).to_string()
    }

    /// Lets go of an object that the other language has dropped. It does not wait.
    pub fn release(&self, target: u32) {
        if self.is_here() {
            // A finaliser can run at any moment, even while its thread holds one of these locks.
            let objects = Arc::clone(&self.objects);
            self.handle.spawn(async move { objects.remove(target) });
        }
    }

    /// Ends every call, script and server. It blocks.
    pub fn shut_down(&self) {
        let threads = self.is_here().then(|| self.threads.lock().take());
        if let Some(Some(threads)) = threads {
            threads.block_on(async {
                tokio::time::timeout(PATIENCE, self.objects.close_all()).await.ok()
            });
            threads.shutdown_timeout(PATIENCE);
        }
    }

    fn is_here(&self) -> bool {
        self.process == std::process::id()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shut_down();
        if !self.is_here() {
            // Dropping these would end the parent's scripts, and remove its folders.
            std::mem::forget((self.threads.get_mut().take(), Arc::clone(&self.objects)));
        }
    }
}
