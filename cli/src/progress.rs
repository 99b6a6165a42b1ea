//! Shows how far a run has come, on standard error.

use archsweep_model::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::logs::tell;

pub struct ProgressView {
    bar: ProgressBar,
    waiting: Option<String>,
    explaining: bool,
}

impl ProgressView {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}");
        let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
        bar.set_style(style.expect("the template is fixed and valid"));
        Self { bar, waiting: None, explaining: false }
    }

    pub fn show(&mut self, progress: &Progress) {
        // A log has no bar, and a silent wait there looks like a hang.
        if self.bar.is_hidden()
            && progress.waiting != self.waiting
            && let Some(awaited) = &progress.waiting
        {
            tell!("waiting for {awaited}");
        }
        self.waiting.clone_from(&progress.waiting);
        let explaining = progress.experiments > 0;
        if self.bar.is_hidden() && explaining && !self.explaining {
            tell!("replaying kernels and looking for causes");
        }
        self.explaining = explaining;

        let (done, all, unit, detail) = if explaining {
            let detail = "replays and experiments".to_owned();
            (progress.experiments_done, progress.experiments, "experiments", detail)
        } else {
            let detail = format!("{}/{} builds", progress.builds_done, progress.builds);
            (progress.cells_done, progress.cells, "cells", detail)
        };
        self.bar.set_length(all);
        self.bar.set_position(done);
        self.bar.set_message(match &progress.waiting {
            Some(awaited) => format!("{unit}, waiting for {awaited}"),
            None => format!("{unit}, {detail}"),
        });
    }
}
