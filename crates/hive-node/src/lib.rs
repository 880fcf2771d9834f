//! The native part of the npm package `hive-skills`.
//!
//! It hands Node [`hive_binding`]'s runtime and calls. The package's own classes are in `typescript`.
#![allow(missing_docs, reason = "napi adds items of its own")]
#![expect(clippy::needless_pass_by_value, reason = "napi converts each string into one of its own")]

use napi::bindgen_prelude::{Env, Object, Result};
use napi_derive::napi;

#[napi]
pub struct Runtime(hive_binding::Runtime);

#[napi]
impl Runtime {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Result<Self> {
        Ok(Self(hive_binding::Runtime::new()?))
    }

    #[napi(catch_unwind)]
    pub fn start(&self, target: u32, method: String, arguments: String) -> Call {
        Call(self.0.start(target, &method, &arguments))
    }

    /// A promise of the call's next message. Only such a promise keeps Node running.
    #[napi(catch_unwind)]
    pub fn next<'env>(&self, env: &'env Env, call: &Call) -> Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred()?;
        self.0.on_next(&call.0, move |message| deferred.resolve(move |_| Ok(message)));
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn describe(&self, workbench: u32) -> String {
        self.0.describe(workbench)
    }

    #[napi(catch_unwind)]
    pub fn release(&self, target: u32) {
        self.0.release(target);
    }

    #[napi(catch_unwind)]
    pub fn shut_down(&self) {
        self.0.shut_down();
    }
}

#[napi]
pub struct Call(hive_binding::Call);

#[napi]
impl Call {
    #[napi(catch_unwind)]
    pub fn answer(&self, question: u32, reply: String) {
        self.0.answer(question, &reply);
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.0.cancel();
    }
}
