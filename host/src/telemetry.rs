//! OpenTelemetry tracing. A job is traced only if its `meta` has a `traceparent`.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue, global};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use parking_lot::Mutex;
use serde_json::Value;
use wasmill_queue::{Attempt, Partition};

use crate::logging::LogEvent;

const EXPORT_WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// Flushes the remaining spans when dropped.
pub struct Exporter(SdkTracerProvider);

impl Drop for Exporter {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown() {
            tracing::warn!("cannot export the last spans before exiting: {error}");
        }
    }
}

/// Logs failed exports, which the SDK discards silently.
#[derive(Debug)]
struct LoggingExporter {
    inner: opentelemetry_otlp::SpanExporter,
    /// The variable's name and not its value, which may contain credentials.
    endpoint_variable: &'static str,
    last_warning_at: Mutex<Option<Instant>>,
}

impl SpanExporter for LoggingExporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        if let Err(error) = self.inner.export(batch).await {
            let mut last_warning_at = self.last_warning_at.lock();
            if last_warning_at.is_none_or(|at| at.elapsed() >= EXPORT_WARNING_INTERVAL) {
                *last_warning_at = Some(Instant::now());
                let variable = self.endpoint_variable;
                tracing::warn!(
                    event = ?LogEvent::SpanExportFailed,
                    "cannot export spans, so they are dropped. Check the collector at {variable} ({error})"
                );
            }
        }
        Ok(())
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

/// Returns the name and the lowercase value of the first variable that is set. An empty one counts as unset.
fn read_first_variable(names: &[&'static str]) -> Option<(&'static str, String)> {
    let variables = names.iter().filter_map(|name| Some((*name, std::env::var_os(name)?)));
    let mut variables = variables.map(|(name, value)| (name, value.to_string_lossy().trim().to_lowercase()));
    variables.find(|(_, value)| !value.is_empty())
}

/// Returns the variable that holds the endpoint, or `None` if export is disabled. The SDK ignores the first two
/// variables read here, and any protocol that it does not support.
fn find_endpoint_variable() -> Result<Option<&'static str>> {
    let is_disabled = read_first_variable(&["OTEL_SDK_DISABLED"]).is_some_and(|(_, value)| value == "true");
    let exporters = read_first_variable(&["OTEL_TRACES_EXPORTER"]).map_or("otlp".into(), |(_, value)| value);
    let endpoint = read_first_variable(&["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"]);
    let Some((endpoint_variable, url)) = endpoint.filter(|_| !is_disabled && exporters != "none") else {
        return Ok(None);
    };
    ensure!(
        exporters.split(',').any(|exporter| exporter.trim() == "otlp"),
        "OTEL_TRACES_EXPORTER={exporters} is not supported. Set it to otlp or none"
    );
    if let Some((variable, protocol)) =
        read_first_variable(&["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"])
    {
        ensure!(
            protocol == "http/protobuf",
            "{variable}={protocol} is not supported. Set it to http/protobuf, and use the collector's HTTP port, \
             which is usually 4318"
        );
    }
    ensure!(
        url.starts_with("http://") || url.starts_with("https://"),
        "{endpoint_variable} must start with http:// or https://"
    );
    Ok(Some(endpoint_variable))
}

/// Without a collector, a job's `traceparent` is still propagated to its HTTP requests and child jobs.
pub fn start() -> Result<Option<Exporter>> {
    global::set_text_map_propagator(TraceContextPropagator::new());
    let Some(endpoint_variable) = find_endpoint_variable()? else { return Ok(None) };
    let inner = opentelemetry_otlp::SpanExporter::builder().with_http().build().context("invalid OTEL_* variables")?;
    let exporter = LoggingExporter { inner, endpoint_variable, last_warning_at: Mutex::default() };
    let resource = if read_first_variable(&["OTEL_SERVICE_NAME"]).is_some() {
        Resource::builder()
    } else {
        Resource::builder().with_service_name("wasmill")
    };
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build();
    global::set_tracer_provider(provider.clone());
    Ok(Some(Exporter(provider)))
}

/// Starts the span of an attempt, if `meta` has a valid `traceparent`.
pub fn begin_attempt(meta: &str, partition: &Partition, job_id: i64, attempt_number: u32) -> Option<Context> {
    let meta: Value = serde_json::from_str(meta).ok()?;
    let get_field = |name: &str| Some((name.to_owned(), meta.get(name)?.as_str()?.to_owned()));
    let carrier: HashMap<String, String> =
        [get_field("traceparent")?].into_iter().chain(get_field("tracestate")).collect();
    let parent = global::get_text_map_propagator(|propagator| propagator.extract(&carrier));
    if !parent.span().span_context().is_valid() {
        return None;
    }
    let tracer = global::tracer("wasmill");
    let span =
        tracer.span_builder(format!("process {}", partition.kind)).with_kind(SpanKind::Consumer).with_attributes([
            KeyValue::new("messaging.system", "wasmill"),
            KeyValue::new("messaging.destination.name", partition.queue.clone()),
            KeyValue::new("messaging.message.id", job_id.to_string()),
            KeyValue::new("wasmill.kind", partition.kind.clone()),
            KeyValue::new("wasmill.attempt", i64::from(attempt_number)),
        ]);
    Some(parent.with_span(span.start_with_context(&tracer, &parent)))
}

/// The span omits the error message, which may contain args.
pub fn end_attempt(trace: &Context, attempt: &Attempt) {
    let span = trace.span();
    span.set_attributes([
        KeyValue::new("wasmill.outcome", attempt.outcome.as_str()),
        KeyValue::new("wasmill.fuel", attempt.fuel as i64),
        KeyValue::new("wasmill.memory_bytes", attempt.memory_bytes as i64),
    ]);
    if attempt.outcome.is_charged() {
        span.set_status(Status::error(attempt.outcome.as_str()));
    }
    span.end();
}

/// Returns the `meta` that propagates `trace` to a child job.
pub fn to_meta(trace: &Context) -> HashMap<String, String> {
    let mut carrier = HashMap::new();
    global::get_text_map_propagator(|propagator| propagator.inject_context(trace, &mut carrier));
    carrier.retain(|_, value: &mut String| !value.is_empty());
    carrier
}
