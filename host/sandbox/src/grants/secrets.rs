//! An entry of the `[secrets]` table: where the host reads a secret.

use std::io;
use std::path::PathBuf;

use serde::Deserialize;

/// Redacting a shorter secret would also replace unrelated text.
const MIN_SECRET_BYTES: usize = 6;

/// It is read at each use, so a rotated file takes effect immediately.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "a secret cannot be written inline. Use a table with one key: env = \"VARIABLE\" or file = \"PATH\""
)]
pub enum SecretSource {
    Variable { env: String },
    File { file: PathBuf },
}

impl SecretSource {
    pub fn read(&self) -> io::Result<String> {
        let (value, location) = match self {
            Self::Variable { env } => {
                (std::env::var(env).map_err(|_| "it is not set, or not UTF-8".into()), format!("${env}"))
            }
            Self::File { file } => {
                (std::fs::read_to_string(file).map_err(|error| error.to_string()), file.display().to_string())
            }
        };
        let value = value.map_err(|reason: String| io::Error::other(format!("cannot read {location}: {reason}")))?;
        let value = value.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']);
        if value.len() < MIN_SECRET_BYTES {
            return Err(io::Error::other(format!(
                "{location} is under {MIN_SECRET_BYTES} bytes long. Use a longer secret"
            )));
        }
        Ok(value.into())
    }
}
