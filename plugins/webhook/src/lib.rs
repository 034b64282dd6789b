//! Delivers a signed webhook, as the Standard Webhooks specification describes.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use wasmill_sdk::{Error, Job, Result, Value, config, handler, http, json, secrets};

const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Args {
    url: String,
    payload: Box<RawValue>,
    /// Derived from the job's idempotency key by default, so that it is the same for every attempt.
    id: Option<String>,
    /// The name of the secret to sign with.
    key: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    timeout_seconds: u64,
    /// The statuses below 500 to retry. By default, all except 410.
    retry_statuses: Option<Vec<u16>>,
}

impl Default for Config {
    fn default() -> Self {
        Self { timeout_seconds: 30, retry_statuses: None }
    }
}

#[handler]
fn webhook(job: Job<Args>) -> Result<Value> {
    let (args, config) = (&job.args, config::get::<Config>()?);
    let id = args.id.clone().unwrap_or_else(|| format!("msg_{}", job.idempotency_key()));
    if id.contains('.') {
        return Err(Error::fail("`id` must not contain a period, which separates the signed fields"));
    }
    let timestamp = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    let keys = secrets::get(args.key.as_deref().unwrap_or("signing_key"));
    let signature = sign_content(&keys, &format!("{id}.{timestamp}.{}", args.payload))?;

    let standard_headers = [
        ("content-type", "application/json".into()),
        ("webhook-id", id),
        ("webhook-timestamp", timestamp.to_string()),
        ("webhook-signature", signature),
    ];
    let is_standard = |name: &str| standard_headers.iter().any(|(standard, _)| name.eq_ignore_ascii_case(standard));
    let extra_headers = args.headers.iter().filter(|(name, _)| !is_standard(name));
    let request = http::post(&args.url).timeout(Duration::from_secs(config.timeout_seconds)).body(args.payload.get());
    let request = extra_headers.fold(request, |request, (name, value)| request.header(name, value));
    match standard_headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send() {
        Ok(response) => classify_response(response, &config),
        Err(error @ http::Error::Failed(_)) => Err(error.into()),
        Err(permanent_error) => Err(Error::fail(permanent_error)),
    }
}

fn sign_content(keys: &str, content: &str) -> Result<String> {
    let sign_with_key = |key: &str| {
        let key = BASE64_STANDARD_NO_PAD.decode(key.trim_start_matches("whsec_").trim_end_matches('='));
        let key = key.map_err(|_| Error::retry("the signing key must be whsec_ followed by base64"))?;
        Ok(format!("v1,{}", BASE64_STANDARD.encode(hmac_sha256::HMAC::mac(content, key))))
    };
    Ok(keys.split_whitespace().map(sign_with_key).collect::<Result<Vec<_>>>()?.join(" "))
}

fn classify_response(response: http::Response, config: &Config) -> Result<Value> {
    let status = response.status;
    if (200..300).contains(&status) {
        // The connection can be reused only after its response body is read.
        let _ = std::io::copy(&mut response.take(16 << 10), &mut std::io::sink());
        return Ok(json!({ "status": status }));
    }
    let is_retryable = match &config.retry_statuses {
        Some(statuses) => status >= 500 || statuses.contains(&status),
        // A receiver may return 3xx or 4xx during a deploy or a key rotation. Only 410 Gone asks the sender to stop.
        None => status != 410,
    };
    Err(match response.header("retry-after").and_then(parse_retry_after) {
        _ if !is_retryable => Error::fail(response.summary()),
        Some(delay) => Error::retry_after(delay.clamp(Duration::from_secs(1), MAX_RETRY_AFTER), response.summary()),
        None => Error::retry(response.summary()),
    })
}

/// `header` is a number of seconds or an HTTP date.
fn parse_retry_after(header: &str) -> Option<Duration> {
    let parse_date = || httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok();
    header.trim().parse().ok().map(Duration::from_secs).or_else(parse_date)
}

#[cfg(test)]
mod tests {
    use wasmill_sdk::testing::{FakeResponse, Test};

    use super::*;

    fn deliver_webhook(response: FakeResponse) -> Result<Value> {
        let mut test = Test::default().secret("signing_key", "whsec_c2VjcmV0").http(move |_| Ok(response.clone()));
        test.run(webhook, json!({ "url": "https://example.com", "payload": {} }))
    }

    #[test]
    fn only_410_fails_the_job_by_default() {
        for status in 200..600 {
            match deliver_webhook(FakeResponse::new(status, "")) {
                Ok(_) => assert!(status < 300),
                Err(Error::Fail(_)) => assert_eq!(status, 410),
                Err(error) => assert!(status >= 300 && status != 410 && matches!(error, Error::Retry { .. })),
            }
        }
    }

    #[test]
    fn retry_statuses_limits_retries_below_500() {
        let is_retried = |status| {
            let test =
                Test::default().secret("signing_key", "whsec_c2VjcmV0").config(json!({ "retry_statuses": [429] }));
            let mut test = test.http(move |_| Ok(FakeResponse::new(status, "")));
            matches!(
                test.run(webhook, json!({ "url": "https://example.com", "payload": {} })),
                Err(Error::Retry { .. })
            )
        };
        assert_eq!([404, 429, 503].map(is_retried), [false, true, true]);
    }

    #[test]
    fn retry_after_is_clamped_to_between_a_second_and_a_day() {
        let get_delay = |header: &str| match deliver_webhook(FakeResponse::new(429, "").header("Retry-After", header)) {
            Err(Error::Retry { delay, .. }) => delay.map(|delay| delay.as_secs()),
            other => panic!("{other:?}"),
        };
        assert_eq!(["120", "0", "99999999", "soon"].map(get_delay), [Some(120), Some(1), Some(86_400), None]);
        assert!(
            (598..=600)
                .contains(&get_delay(&httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(600))).unwrap())
        );
    }
}
