//! A child process's captured stderr. Records of the JSON log are selected by their `event` field.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
pub use wasmill::LogEvent;

use super::{Process, wait_until, wait_until_ok, wait_until_some};

/// A host reads a changed plugin file a second time after this delay, because timestamps may be coarse.
const PLUGIN_RECHECK_DELAY: Duration = Duration::from_secs(2);

pub fn get_message(record: &Value) -> &str {
    record["message"].as_str().unwrap()
}

#[derive(Default)]
pub(super) struct Log {
    pub text: String,
    records_by_event: HashMap<String, Vec<Value>>,
    warnings: Vec<Value>,
}

impl Log {
    pub fn push_line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        let Ok(record) = serde_json::from_str::<Value>(line) else { return };
        if record["level"] == "WARN" || record["level"] == "ERROR" {
            self.warnings.push(record.clone());
        }
        if let Some(event) = record["event"].as_str() {
            self.records_by_event.entry(event.into()).or_default().push(record);
        }
    }

    fn get_records(&self, event: LogEvent) -> &[Value] {
        self.records_by_event.get(&format!("{event:?}")).map_or(&[], Vec::as_slice)
    }
}

impl Process {
    pub fn read_log(&self) -> String {
        self.log.lock().text.clone()
    }

    pub fn list_events(&self, event: LogEvent) -> Vec<Value> {
        self.log.lock().get_records(event).to_vec()
    }

    /// The records at level `WARN` or `ERROR`.
    pub fn list_warnings(&self) -> Vec<Value> {
        self.log.lock().warnings.clone()
    }

    pub fn count_events(&self, event: LogEvent) -> usize {
        self.log.lock().get_records(event).len()
    }

    /// Waits until the log has at least `count` such records, and returns record number `count`.
    #[track_caller]
    pub fn wait_for_events(&self, event: LogEvent, count: usize) -> Value {
        wait_until(&format!("{count} {event:?} events"), || self.count_events(event), |actual| *actual >= count);
        self.log.lock().get_records(event)[count - 1].clone()
    }

    /// A barrier: waits for `count` records beyond those read so far. The first may be of work that had
    /// already started, so pass at least 2 to cover one complete operation.
    #[track_caller]
    pub fn wait_for_more_events(&self, event: LogEvent, count: usize) {
        self.wait_for_events(event, self.count_events(event) + count);
    }

    /// Waits for a record that satisfies `predicate`, and returns the first.
    #[track_caller]
    pub fn wait_for_event(&self, event: LogEvent, predicate: impl Fn(&Value) -> bool) -> Value {
        wait_until_ok(&format!("a matching {event:?} event"), || {
            let mut records = self.list_events(event);
            let index = records.iter().position(&predicate).ok_or_else(|| records.last().cloned());
            index.map(|index| records.swap_remove(index))
        })
    }

    /// Waits for the record that ends an attempt of this job.
    #[track_caller]
    pub fn wait_for_attempt_end(&self, job_id: i64) -> Value {
        let events = [LogEvent::AttemptEnded, LogEvent::JobFailed, LogEvent::JobPostponed];
        wait_until_some(&format!("an attempt of job {job_id} to end"), || {
            events.into_iter().flat_map(|event| self.list_events(event)).find(|record| record["job"] == job_id)
        })
    }

    /// Waits until a plugin is rejected with a message that contains `reason`.
    #[track_caller]
    pub fn wait_for_rejection(&self, reason: &str) {
        self.wait_for_event(LogEvent::PluginRejected, |record| get_message(record).contains(reason));
    }

    /// A barrier: waits until the host has read the plugin files as they are now, and has then rechecked them.
    #[track_caller]
    pub fn wait_for_plugin_recheck(&self) {
        for delay in [Duration::ZERO, PLUGIN_RECHECK_DELAY] {
            let earliest_us = (SystemTime::now() + delay).duration_since(UNIX_EPOCH).unwrap().as_micros() as u64;
            self.wait_for_event(LogEvent::PluginDirectoryScanned, |scan| {
                scan["scan_started_at_us"].as_u64() > Some(earliest_us)
            });
        }
    }

    /// For other programs' logs, and for output whose text is the subject of the test.
    #[track_caller]
    pub fn wait_for_log_text(&self, text: &str) {
        wait_until_some(&format!("{text:?} in the log"), || self.log.lock().text.contains(text).then_some(()));
    }
}
