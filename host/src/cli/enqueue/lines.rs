//! `wasmill enqueue --lines`: enqueues one job for each line of JSON, in one transaction.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use wasmill_queue::{Bisection, Database, EnqueueOptions, EnqueueTransaction};
use wasmill_sandbox::MAX_JSON_BYTES;

use crate::cli::output::create_progress_bar;

const BATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Batch {
    line_numbers: Vec<usize>,
    args: Vec<String>,
    byte_count: usize,
}

/// Returns the number of enqueued jobs.
pub async fn enqueue_lines(database: &Database, kind: &str, path: &Path, options: &EnqueueOptions) -> Result<usize> {
    let bar = create_progress_bar("{wide_bar} {bytes} read, {msg} jobs");
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        bar.set_length(file.metadata()?.len());
        Box::new(file)
    };
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bar.wrap_read(source));
    let mut reader = BufReader::new(decoder);
    let mut transaction = database.begin_enqueue().await?;
    // Validates `kind` and `options` first, so that their errors are not attributed to a line.
    transaction.add_jobs(kind, &[], options).await?;

    let (mut batch, mut line_number, mut job_count) = (Batch::default(), 0, 0);
    let mut partial_line = Vec::new();
    loop {
        let mut bytes = std::mem::take(&mut partial_line);
        let is_eof = reader.by_ref().take(MAX_JSON_BYTES as u64 + 3).read_until(b'\n', &mut bytes)? == 0;
        // If the lines end in CR alone, a read can stop in the middle of a line.
        if !is_eof
            && !bytes.ends_with(b"\n")
            && let Some(last_cr_index) = bytes.iter().rposition(|byte| *byte == b'\r')
        {
            partial_line = bytes.split_off(last_cr_index + 1);
        }
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
        for line in bytes.strip_suffix(b"\r").unwrap_or(bytes).split(|byte| *byte == b'\r') {
            line_number += 1;
            if let Some(args) = parse_line(line).with_context(|| describe_failure(line_number))? {
                batch.byte_count += args.len();
                batch.line_numbers.push(line_number);
                batch.args.push(args.into());
            }
        }
        if is_eof || batch.byte_count >= BATCH_BYTES {
            job_count += batch.args.len();
            add_batch(&mut transaction, kind, std::mem::take(&mut batch), options).await?;
            bar.set_message(job_count.to_string());
        }
        if is_eof {
            return Ok(transaction.commit().await.map(|()| job_count)?);
        }
    }
}

fn describe_failure(line_number: usize) -> String {
    format!("nothing was enqueued, because of line {line_number}")
}

/// Returns the line's JSON, or `None` if the line is blank.
fn parse_line(line: &[u8]) -> Result<Option<&str>> {
    ensure!(line.len() <= MAX_JSON_BYTES, "it is over the limit of 8 MiB. Pass a reference to large data");
    let line = str::from_utf8(line).map_err(|_| anyhow!("it is not UTF-8. Save the file as UTF-8"))?;
    // Concatenated files can have a byte order mark on any line.
    let line = line.trim_start_matches('\u{FEFF}').trim();
    if line.is_empty() {
        return Ok(None);
    }
    serde_json::from_str::<serde::de::IgnoredAny>(line).map_err(|error| {
        let reason = error.to_string().replace("at line 1 column", "at column");
        anyhow!("it is not JSON ({reason}). Put one whole value on each line")
    })?;
    Ok(Some(line))
}

/// If the database rejects `batch`, bisects it to report the first invalid line.
async fn add_batch(
    transaction: &mut EnqueueTransaction,
    kind: &str,
    mut batch: Batch,
    options: &EnqueueOptions,
) -> Result<()> {
    let mut bisection = Bisection::new(&mut batch.args);
    while let Some((offset, args)) = bisection.pop() {
        match transaction.add_jobs(kind, args, options).await {
            Err(error) if error.is_invalid_data() && args.len() > 1 => bisection.split(offset, args),
            Err(error) if error.is_invalid_data() && args.len() == 1 => {
                return Err(error).context(describe_failure(batch.line_numbers[offset]));
            }
            result => result?,
        }
    }
    Ok(())
}
