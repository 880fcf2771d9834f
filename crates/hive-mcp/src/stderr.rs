//! The end of what a server's program has written to stderr, which says why it failed.

use std::sync::Arc;
use std::time::Duration;

use hive_core::text::one_line;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;

const KEPT_BYTES: usize = 2000;
/// A shorter value, such as `1` or `debug`, is no secret, and masking it would garble the text.
const MIN_SECRET_BYTES: usize = 8;
/// A program that has died may have written more than has been read yet.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(Clone, Default)]
pub(crate) struct Stderr {
    tail: Option<watch::Receiver<Vec<u8>>>,
    secrets: Arc<[String]>,
}

impl Stderr {
    /// Reads until the pipe closes, since a program whose pipe is full would stall.
    pub(crate) fn follow(mut pipe: ChildStderr, secrets: impl Iterator<Item = String>) -> Self {
        let secrets: Arc<[_]> = secrets.filter(|value| value.len() >= MIN_SECRET_BYTES).collect();
        // A secret that the cut would go through must still be found whole.
        let kept = KEPT_BYTES + secrets.iter().map(String::len).max().unwrap_or(0);
        let (sender, tail) = watch::channel(Vec::new());
        tokio::spawn(async move {
            let mut chunk = vec![0; 8192];
            while let Ok(size @ 1..) = pipe.read(&mut chunk).await {
                sender.send_modify(|tail: &mut Vec<u8>| {
                    tail.extend_from_slice(&chunk[..size]);
                    tail.drain(..tail.len().saturating_sub(kept));
                });
            }
        });
        Self { tail: Some(tail), secrets }
    }

    /// A failure's cause, followed by what the program wrote, if anything.
    pub(crate) async fn explain(&self, cause: &str) -> String {
        let Some(mut tail) = self.tail.clone() else { return cause.to_owned() };
        tokio::time::timeout(LAST_WORDS, async { while tail.changed().await.is_ok() {} })
            .await
            .ok();
        let mut text = String::from_utf8_lossy(&tail.borrow()).into_owned();
        for secret in self.secrets.iter() {
            text = text.replace(secret, &"*".repeat(secret.len()));
        }
        match one_line(&text[text.ceil_char_boundary(text.len().saturating_sub(KEPT_BYTES))..]) {
            text if text.is_empty() => cause.to_owned(),
            text => format!("{cause}; its stderr ends: {text}"),
        }
    }
}
