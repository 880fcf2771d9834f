//! Reads one of a command's outputs: masks it, tells the listener, and keeps its two ends.

use encoding_rs::{Decoder, UTF_8};
use hive_core::OutputStream;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::capture::Capture;
use crate::command::Listener;
use crate::{Command, Mask};

/// A listener may queue what it gets, so that is bounded. A small piece counts as `MIN_PIECE`.
const MAX_STREAMED_BYTES: usize = 256 * 1024;
const MIN_PIECE: usize = 16;

pub(crate) struct Drain {
    mask: Mask,
    /// Bytes that may be the start of a secret.
    undecided: Vec<u8>,
    capture: Capture,
    stream: OutputStream,
    listener: Option<Listener>,
    decoder: Decoder,
    stream_budget: usize,
}

impl Drain {
    pub(crate) fn new(command: &Command, stream: OutputStream, max_characters: usize) -> Self {
        Self {
            mask: command.mask.clone(),
            undecided: Vec::new(),
            capture: Capture::new(max_characters),
            stream,
            listener: command.listener.clone(),
            decoder: UTF_8.new_decoder_without_bom_handling(),
            stream_budget: MAX_STREAMED_BYTES,
        }
    }

    pub(crate) async fn read(&mut self, mut pipe: impl AsyncRead + Unpin) {
        self.undecided.reserve(64 * 1024);
        while let Ok(1..) = pipe.read_buf(&mut self.undecided).await {
            self.pass_on(self.mask.settled(&self.undecided));
        }
    }

    /// Reads until what has come ends a line. `false` if the pipe closes first.
    pub(crate) async fn read_line(&mut self, mut pipe: impl AsyncRead + Unpin) -> bool {
        self.undecided.reserve(64 * 1024);
        while let Ok(1..) = pipe.read_buf(&mut self.undecided).await {
            if self.undecided.ends_with(b"\n") {
                return true;
            }
            self.pass_on(self.mask.settled(&self.undecided));
        }
        false
    }

    /// The kept text, and whether it was cut.
    pub(crate) fn finish(mut self) -> (String, bool) {
        self.pass_on(self.undecided.len());
        self.capture.finish()
    }

    fn pass_on(&mut self, length: usize) {
        let bytes = self.mask.apply_to_bytes(&self.undecided[..length]);
        self.capture.push(&bytes);
        let piece = &bytes[..bytes.len().min(self.stream_budget)];
        if let Some(listener) = self.listener.as_ref().filter(|_| !piece.is_empty()) {
            self.stream_budget = self.stream_budget.saturating_sub(piece.len().max(MIN_PIECE));
            let room = self.decoder.max_utf8_buffer_length(piece.len()).unwrap_or_default();
            let mut text = String::with_capacity(room);
            let _whole_piece_fits = self.decoder.decode_to_string(piece, &mut text, false);
            listener(self.stream, text);
        }
        self.undecided.drain(..length);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_secret_is_masked_however_it_is_split(text in "(abab|ab|a|密钥|密|x){0,30}", chunk in 1..12_usize) {
            let (mask, heard) = (Mask::new(["abab".into(), "密钥".into()]), Arc::new(Mutex::new(String::new())));
            let ear = Arc::clone(&heard);
            let command = Command::new("", "").mask(mask).on_output(move |_, text| ear.lock().unwrap().push_str(&text));
            let mut drain = Drain::new(&command, OutputStream::Stdout, 1000);
            for bytes in text.as_bytes().chunks(chunk) {
                drain.undecided.extend(bytes);
                drain.pass_on(drain.mask.settled(&drain.undecided));
            }
            let expected = text.replace("abab", "***").replace("密钥", "***");
            prop_assert_eq!(&drain.finish().0, &expected);
            prop_assert_eq!(&*heard.lock().unwrap(), &expected);
        }
    }
}
