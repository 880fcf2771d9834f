//! A bar for long work, or one line where stderr is no terminal.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::console;

static CURRENT: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub(crate) fn show(step: &str, done: u64, total: u64) {
    let mut current = CURRENT.lock();
    if let Some(bar) = current.take_if(|bar| done >= total || bar.message() != step) {
        bar.finish_and_clear();
    }
    if done < total {
        current.get_or_insert_with(|| start(step, total)).set_position(done);
    }
}

fn start(step: &str, total: u64) -> ProgressBar {
    if !io::stderr().is_terminal() {
        console::note(step);
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total).with_style(style).with_message(step.to_owned());
    bar.tick();
    bar
}
