//! Collects and prints the results of the checks.

use anyhow::Result;
use serde::Serialize;

use crate::cli::output::{OutputFormat, print_json, print_line};
use crate::terminal;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Error,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    message: String,
}

#[derive(Default)]
pub struct Report(Vec<Finding>);

impl Report {
    /// Records each of `problems` at `level`, or `ok_message` if there are none.
    pub fn add_check(
        &mut self,
        check: &'static str,
        level: Level,
        problems: impl IntoIterator<Item = String>,
        ok_message: &str,
    ) {
        let previous_count = self.0.len();
        self.0.extend(problems.into_iter().map(|message| Finding { check, level, message }));
        if self.0.len() == previous_count {
            self.0.push(Finding { check, level: Level::Ok, message: ok_message.into() });
        }
    }

    pub fn has_error(&self) -> bool {
        self.0.iter().any(|finding| finding.level == Level::Error)
    }

    pub fn print_findings(&self, format: &OutputFormat) -> Result<()> {
        if format.json {
            return print_json(&self.0);
        }
        for Finding { check, level, message } in &self.0 {
            let label = match level {
                Level::Ok => "ok",
                Level::Warning => "WARNING",
                Level::Error => "ERROR",
            };
            print_line!("{label:<8} {check:<19} {}", terminal::escape_line(message));
        }
        Ok(())
    }
}
