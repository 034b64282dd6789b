//! The request head, the response and the error of the HTTP client.

use std::fmt;
use std::io::{self, Read};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use serde::de::DeserializeOwned;

use crate::error::{Error as JobError, Result};
use crate::json::parse_json_rounding_fractions;

/// A request without its body.
pub(crate) struct RequestHead {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub timeout: Duration,
}

/// An HTTP response. Its [`Read`] implementation streams the body, which the host has decompressed.
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub(crate) body: Box<dyn Read>,
}

impl Response {
    /// Returns the first value of the header `name`, which is case-insensitive.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Returns the response if its status is 2xx, and otherwise an error that retries the job.
    pub fn success(self) -> Result<Self> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(JobError::retry(self.summary())) }
    }

    /// Returns the status and the first 500 bytes of the body, for an error message.
    pub fn summary(self) -> String {
        let (charset, mut prefix) = (self.get_charset().unwrap_or(UTF_8), Vec::new());
        let _ = self.body.take(500).read_to_end(&mut prefix);
        format!("HTTP {} {}", self.status, charset.decode(&prefix).0).trim_end().into()
    }

    /// Reads the whole body, without charset conversion.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Returns the charset that `content-type` declares, if the WHATWG Encoding Standard defines it.
    pub fn get_charset(&self) -> Option<&'static Encoding> {
        let media_type: mime::Mime = self.header("content-type")?.parse().ok()?;
        Encoding::for_label_no_replacement(media_type.get_param(mime::CHARSET)?.as_str().as_bytes())
    }

    /// Decodes the body by its byte order mark, or else by its charset, or else as UTF-8.
    pub fn text(self) -> Result<String> {
        let charset = self.get_charset().unwrap_or(UTF_8);
        match charset.decode(&self.bytes()?) {
            (text, _, false) => Ok(text.into_owned()),
            (_, encoding, true) => Err(JobError::retry(format!(
                "the response is not valid {}. Check its content-type, or read it with `bytes()`",
                encoding.name()
            ))),
        }
    }

    /// Decodes the body as [`Self::text`] does, and deserializes it.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        Ok(parse_json_rounding_fractions(&self.text()?)?)
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer)
    }
}

/// The reason that a request got no response.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The `[http]` grant does not allow the request. The attempt's log shows the setting that would.
    Denied,
    /// The request is malformed, so a retry cannot succeed.
    Invalid(String),
    /// A network or I/O error, or a timeout. A retry may succeed.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Denied => formatter.write_str("the HTTP request was denied"),
            Self::Invalid(message) | Self::Failed(message) => write!(formatter, "the HTTP request failed: {message}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("cannot read the request body: {error}"))
    }
}
