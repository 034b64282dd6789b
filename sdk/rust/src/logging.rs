//! Sends the `log` crate's records to the attempt's log.

use log::{LevelFilter, Log, Metadata, Record};

struct AttemptLog;

impl Log for AttemptLog {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        crate::host::log::write(format!("{} {}\n", record.level(), record.args()).as_bytes());
    }

    fn flush(&self) {}
}

pub(crate) fn install_logger() {
    if log::set_logger(&AttemptLog).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}
