//! A line on the terminal that says what a long build is doing. Anywhere else, nothing is shown.

use std::time::Duration;

use bindgen_fut::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// It is wiped when it is dropped.
pub struct StatusLine(ProgressBar);

impl StatusLine {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("our own template is valid");
        let bar = ProgressBar::new_spinner().with_style(style.tick_chars("-\\|/ "));
        bar.enable_steady_tick(Duration::from_millis(125));
        Self(bar)
    }
}

impl Progress for StatusLine {
    fn step(&self, what: &str) {
        // The prefix is not shown: it keeps the step for the details that follow.
        self.0.set_prefix(what.to_owned());
        self.0.set_message(what.to_owned());
        self.0.force_draw();
    }

    fn detail(&self, line: &str) {
        let line: String = line.trim().chars().filter(|c| !c.is_control()).collect();
        if !line.is_empty() {
            self.0.set_message(format!("{}: {line}", self.0.prefix()));
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
