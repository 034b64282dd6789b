//! `wasmill jobs show`.

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::value::RawValue;
use wasmill_queue::{AttemptRecord, Database, JobRecord};

use crate::cli::output::{OutputFormat, format_timestamp, print_json, print_line};
use crate::terminal;

const MAX_JSON_LENGTH: usize = 2000;

#[derive(clap::Args)]
pub struct ShowCommand {
    id: i64,
    #[command(flatten)]
    format: OutputFormat,
}

impl ShowCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        let job = database.get_job(self.id).await?;
        if self.format.json {
            return print_json(&job);
        }
        print_job(&job);
        job.attempts.iter().for_each(print_attempt);
        Ok(())
    }
}

fn print_job(job: &JobRecord) {
    let fields = [
        ("id", Some(job.id.to_string())),
        ("kind", Some(job.kind.clone())),
        ("state", Some(job.state.to_string())),
        ("queue", Some(terminal::escape_line(&job.queue))),
        ("tenant", job.tenant.as_deref().map(terminal::escape_line)),
        ("priority", Some(job.priority.to_string())),
        (if job.original_id.is_some() { "retry of" } else { "parent" }, job.parent_id.map(|id| id.to_string())),
        ("after", job.after.as_ref().map(|ids| terminal::truncate_line(&format!("{ids:?}"), 200))),
        ("unique", job.unique_key.as_deref().map(terminal::escape_line)),
        ("order", job.order_key.as_deref().map(terminal::escape_line)),
        ("limit", job.limit_key.as_deref().map(terminal::escape_line)),
        (
            "progress",
            job.progress.as_ref().map(|progress| match progress.total {
                Some(total) => format!("{} of {total}", progress.done),
                None => progress.done.to_string(),
            }),
        ),
        ("error", job.error.as_deref().filter(|_| job.attempts.is_empty()).map(terminal::escape_line)),
        ("created", Some(format_timestamp(&job.created_at))),
        ("run at", Some(format_timestamp(&job.run_at))),
        ("finished", job.finished_at.as_deref().map(format_timestamp)),
        ("args", Some(format_json(&job.args))),
        ("meta", job.meta.as_deref().map(format_json)),
        ("result", job.result.as_deref().map(format_json)),
    ];
    for (name, value) in fields {
        value.inspect(|value| print_line!("{name:<9} {value}"));
    }
    for step in &job.steps {
        print_line!("step      {} {}", terminal::escape_line(&step.name), format_json(&step.value));
    }
}

fn print_attempt(attempt: &AttemptRecord) {
    print_line!(
        "\nattempt {}: {}, started {}",
        attempt.attempt,
        attempt.outcome.as_str(),
        format_timestamp(&attempt.started_at)
    );
    if let (Some(fuel), Some(memory), Some(version)) = (attempt.fuel, attempt.memory_bytes, &attempt.plugin_version) {
        print_line!("  {fuel} fuel, {} of memory, plugin version {}", ByteSize(memory), terminal::escape_line(version));
    }
    for (name, text) in [("error", &attempt.error), ("logs", &attempt.logs)] {
        text.iter().for_each(|text| print_line!("  {name}:\n{}", terminal::indent_block(text, "    ")));
    }
}

fn format_json(value: &RawValue) -> String {
    terminal::truncate_line(value.get(), MAX_JSON_LENGTH)
}
