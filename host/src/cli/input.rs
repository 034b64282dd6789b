//! Reads a job's args from the command line, a file or stdin.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use wasmill_sandbox::MAX_JSON_BYTES;

use crate::text::decode_text;

/// `argument` is JSON, `@FILE`, or `-` for stdin.
pub fn read_args(argument: &str) -> Result<String> {
    let reader: Box<dyn Read> = match argument.strip_prefix('@') {
        Some(path) => Box::new(std::fs::File::open(path).with_context(|| format!("cannot read {path}"))?),
        None if argument == "-" => Box::new(std::io::stdin()),
        None => Box::new(argument.as_bytes()),
    };
    let mut bytes = Vec::new();
    reader.take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_JSON_BYTES, "the args are over the limit of 8 MiB. Pass a reference to large data");
    let text = decode_text(&bytes)?;
    let parse_result = serde_json::from_str::<serde::de::IgnoredAny>(&text);
    parse_result.context("the args are not JSON. In a shell, quote them like '{\"name\": \"Ada\"}'")?;
    Ok(text)
}
