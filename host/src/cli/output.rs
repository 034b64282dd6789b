//! Prints lines, JSON, tables and progress bars.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::{logging, terminal};

/// The exit code that a shell reports for a process that SIGPIPE terminated.
const EXIT_BROKEN_PIPE: i32 = 141;
const MAX_CELL_LENGTH: usize = 80;

/// Like `println!`, but exits instead of panicking if the write fails, as when `head` closes the pipe.
macro_rules! print_line {
    ($($argument:tt)*) => { $crate::cli::output::write_line(format_args!($($argument)*)) };
}
pub(super) use print_line;

pub fn write_line(line: std::fmt::Arguments<'_>) {
    let exit_code = match writeln!(std::io::stdout(), "{line}") {
        Ok(()) => return,
        Err(error) if error.kind() == ErrorKind::BrokenPipe => EXIT_BROKEN_PIPE,
        Err(error) => {
            logging::write_line(&format!("error: cannot write the output: {error}"));
            1
        }
    };
    logging::flush();
    std::process::exit(exit_code);
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_line!("{}", terminal::escape_json(&serde_json::to_string_pretty(value)?));
    Ok(())
}

#[derive(clap::Args)]
pub struct OutputFormat {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl OutputFormat {
    pub fn print_list<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        header: [&str; N],
        format_row: impl FnMut(&T) -> [String; N],
    ) -> Result<()> {
        if self.json {
            return print_json(&items);
        }
        print_table(header, items.iter().map(format_row));
        Ok(())
    }
}

fn print_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| terminal::truncate_line(&cell, MAX_CELL_LENGTH))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print_line!("{}", table.trim_fmt());
}

/// The bar is drawn only on a terminal, and is cleared when it is dropped.
pub fn create_progress_bar(template: &str) -> ProgressBar {
    ProgressBar::no_length().with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}

/// Truncates `timestamp`, which the database returns in UTC with microseconds, to whole seconds.
pub fn format_timestamp(timestamp: &str) -> String {
    timestamp.get(..19).map_or_else(|| timestamp.into(), |seconds| format!("{seconds}Z"))
}

pub fn get_first_line(text: Option<&str>) -> &str {
    text.and_then(|text| text.lines().next()).unwrap_or_default()
}
