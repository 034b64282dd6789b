//! The services that claim, run and complete jobs. docs/internals.md has a diagram.
//!
//! Guests run on the executor's threads. Every other service runs on the calling thread, so no guest can
//! delay a heartbeat. No service imports another: `supervisor` connects them.

mod supervisor;

mod args_loader;
mod completer;
mod executor;
mod fetcher;
mod heartbeat;
mod journal;
mod listener;
mod maintenance;
mod registration;
mod statistics;

mod capacity;
mod completion_queue;
mod host_group;
mod job_source;
mod lease;
mod messages;
mod ready_queue;
mod retry;
mod sample_aggregator;
mod storable_text;

pub use supervisor::Supervisor;
