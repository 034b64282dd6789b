//! End-to-end tests: the real binary, real Postgres and real components. One program, so that it
//! is linked once.

#[path = "../support/mod.rs"]
mod support;

mod accepted_jobs;
mod access;
mod api;
mod bulk;
mod chaos;
mod cli;
mod connections;
mod cron;
mod csv_import;
mod dashboard;
mod dev;
mod doctor;
mod encodings;
mod engine_builtins;
mod examples;
mod grants;
mod guests;
mod history;
mod host_process;
mod http;
mod http_encodings;
mod input;
mod languages;
mod leases;
mod limits;
mod manual;
mod migrations;
mod monitoring;
mod notifications;
mod numbers;
mod operator_races;
mod outages;
mod packages;
mod payloads;
mod plans;
mod pooler;
mod queue;
mod races;
mod range_entries;
mod reloading;
mod replay;
mod restores;
mod scripts;
mod statements;
mod suspension;
mod tenant_isolation;
mod thumbnails;
mod tls;
mod unique;
mod upgrade;
mod workflows;
