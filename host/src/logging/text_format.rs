//! The default text format without the `event` field, which is for programs and only repeats the message.

use std::error::Error;
use std::fmt;

use tracing::field::{Field, Visit};
use tracing_subscriber::field::{RecordFields, VisitOutput};
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultVisitor, Writer};

pub struct TextFields;

impl<'writer> FormatFields<'writer> for TextFields {
    fn format_fields<R: RecordFields>(&self, writer: Writer<'writer>, fields: R) -> fmt::Result {
        let mut visitor = TextVisitor(DefaultVisitor::new(writer, true));
        fields.record(&mut visitor);
        visitor.0.finish()
    }
}

/// Delegates to `DefaultVisitor`, which escapes terminal control sequences.
struct TextVisitor<'writer>(DefaultVisitor<'writer>);

impl Visit for TextVisitor<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() != "event" {
            self.0.record_debug(field, value);
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.record_str(field, value);
    }

    fn record_error(&mut self, field: &Field, value: &(dyn Error + 'static)) {
        self.0.record_error(field, value);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::logging::event::LogEvent;

    #[test]
    fn omits_the_event_field_and_escapes_control_characters() {
        let log_file = tempfile::NamedTempFile::new().unwrap();
        let writer = Arc::new(log_file.reopen().unwrap());
        let builder = tracing_subscriber::fmt().with_writer(writer).with_ansi(false).with_target(false).without_time();
        tracing::subscriber::with_default(builder.fmt_fields(TextFields).finish(), || {
            tracing::error!(event = ?LogEvent::PluginRejected, kind = "hello", "plugin rejected: {}", '\x1b');
        });
        let output = std::fs::read_to_string(log_file.path()).unwrap();
        assert_eq!(output.trim(), r#"ERROR plugin rejected: \x1b kind="hello""#);
    }
}
