//! What the Python and Node packages share: the engine, driven by JSON.
//!
//! A [`Runtime`] holds the threads, and the engines and workbenches that the other language knows by
//! number. [`Runtime::start`] begins a [`Call`] of a method. The caller then reads the call's messages:
//!
//! | Message | Means |
//! |---|---|
//! | `{"event": EVENT}` | Something happened in a stream |
//! | `{"question": ID, "callback": NUMBER, "input": VALUE}` | One of the caller's own functions is wanted; see [`Call::answer`] |
//! | `{"withdrawn": ID}` | That answer is no longer wanted |
//! | `{"result": VALUE, "warnings": [TEXT]}` | The call is over |
//! | `{"error": {"kind", "message", "hint"}, "warnings": [TEXT]}` | So it is here. The kinds are Hive's, `argument`, `cancelled` and `internal` |
//!
//! No thread of Hive's ever runs the other language's code. So a callback runs where the caller's own
//! code does, its exception never has to cross, and nothing waits for an interpreter that is shutting down.
//!
//! ```
//! let home = std::env::temp_dir().join("hive-binding-example");
//! let runtime = hive_binding::Runtime::new()?;
//! let settings = serde_json::json!({ "folder": home, "home": ".", "skills": [] });
//! let call = runtime.start(0, "open", &settings.to_string());
//! assert!(call.wait(std::time::Duration::from_secs(60)).is_some_and(|message| message.contains("result")));
//! # Ok::<(), std::io::Error>(())
//! ```

mod call;
mod callbacks;
mod engine;
mod failure;
mod objects;
mod plans;
mod runtime;
mod settings;
mod workbench;

pub use crate::call::Call;
pub use crate::runtime::Runtime;
