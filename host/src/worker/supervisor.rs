//! Creates the channels between the services, starts the services, and stops them in order.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{mpsc, watch};
use tokio::task::{self, JoinSet};
use tokio_util::sync::CancellationToken;
use wasmill_queue::{Clock, Database};
use wasmill_sandbox::Sandbox;

use super::args_loader::ArgsLoader;
use super::capacity::Capacity;
use super::completer::Completer;
use super::completion_queue::CompletionQueue;
use super::executor::Executor;
use super::fetcher::{Dispatcher, Fetcher, FetcherInputs};
use super::heartbeat::Heartbeat;
use super::job_source::JobSource;
use super::journal::JournalService;
use super::lease::LeaseSet;
use super::listener::NotificationListener;
use super::maintenance::Maintenance;
use super::messages::MaintenanceRequests;
use super::ready_queue::ReadyQueue;
use super::registration::{Registration, RegistrationInputs};
use super::sample_aggregator::SampleAggregator;
use super::statistics::StatisticsWriter;
use crate::config::HostConfig;
use crate::logging::LogEvent;
use crate::monitoring::{Monitor, Readiness, watch_log_output};
use crate::plugins::RegistrySnapshot;

const COMPLETION_DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
const FINAL_FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
const FETCHER: &str = "fetcher";

#[derive(Default)]
struct Services {
    tasks: JoinSet<()>,
    names: HashMap<task::Id, &'static str>,
}

impl Services {
    fn spawn(&mut self, name: &'static str, service: impl Future<Output = ()> + Send + 'static) {
        self.names.insert(self.tasks.spawn(service).id(), name);
    }

    async fn join_next(&mut self) -> Option<&'static str> {
        let id = self.tasks.join_next_with_id().await?.map_or_else(|error| error.id(), |(id, ())| id);
        self.names.remove(&id)
    }
}

pub struct Supervisor {
    services: Services,
    host_id: i64,
    database: Database,
    readiness: Arc<Readiness>,
    capacity: Arc<Capacity>,
    ready_queue: Arc<ReadyQueue>,
    final_statistics: StatisticsWriter,
    stop_claiming: CancellationToken,
    interrupt_guests: CancellationToken,
}

impl Supervisor {
    pub async fn start(
        config: &HostConfig,
        database: Database,
        sandbox: Arc<Sandbox>,
        registry: watch::Receiver<RegistrySnapshot>,
        Monitor { readiness, metrics, .. }: &Monitor,
    ) -> Result<Self> {
        let (host_id, failures) = (fastrand::i64(1..1 << 53), &readiness.failures);
        // Large args, steps and statistics must not keep a claim waiting for a connection.
        let bulk_database = database.with_separate_limit(3);
        let (stop_claiming, interrupt_guests) = (CancellationToken::new(), CancellationToken::new());
        let clock = Arc::new(Clock::default());
        let capacity = Arc::new(Capacity::new(config.concurrency, sandbox.clone(), metrics.slots_used.clone())?);
        let leases = Arc::new(LeaseSet::new(config.lease));
        let ready_queue = Arc::new(ReadyQueue::new(capacity.clone()));
        let completions = Arc::new(CompletionQueue::new(capacity.clone()));
        let samples = Arc::new(SampleAggregator::new(metrics.attempts.clone()));

        let (trigger_sender, triggers) = mpsc::unbounded_channel();
        let (maintenance, maintenance_requests) = MaintenanceRequests::create_channel();
        let (journal_writes, journal_write_receiver) = mpsc::unbounded_channel();
        let (journal_requests, journal_request_receiver) = mpsc::unbounded_channel();
        let (args_requests, args_request_receiver) = mpsc::unbounded_channel();
        let (listening_sender, is_listening) = watch::channel(false);
        let (group_size_sender, group_size) = watch::channel(1);

        let inputs = RegistrationInputs { registry: registry.clone(), is_listening, failures: failures.clone() };
        let notify_queue_usage = metrics.notify_queue_usage.clone();
        let registration =
            Registration::new(host_id, config, database.clone(), inputs, group_size_sender, notify_queue_usage);
        let source = Arc::new(JobSource {
            installation_id: registration.register_host(true).await?.installation_id.into(),
            clock: clock.clone(),
            completions: completions.clone(),
            samples: samples.clone(),
            maintenance: maintenance.clone(),
            journal_writes,
            journal_requests,
            args_requests,
        });

        let executor = Executor::new(
            ready_queue.clone(),
            capacity.clone(),
            sandbox,
            failures.clone(),
            stop_claiming.clone(),
            interrupt_guests.clone(),
            config.show_results,
        )?;
        let dispatcher = Dispatcher::new(source, leases.clone(), ready_queue.clone(), capacity.clone());
        let inputs = FetcherInputs { triggers, registry, group_size, stop: stop_claiming.clone() };
        let fetcher =
            Fetcher::new(host_id, config, database.clone(), inputs, dispatcher, capacity.clone(), readiness.clone());
        let listen_target = config.listen.as_ref().unwrap_or(database.get_target()).clone();
        let listener = NotificationListener::new(
            listen_target,
            database.clone(),
            trigger_sender.clone(),
            listening_sender,
            metrics.listening.clone(),
        );
        let completer =
            Completer::new(completions, clock, maintenance, samples.clone(), capacity.clone(), failures.clone());
        let create_statistics_writer =
            || StatisticsWriter::new(bulk_database.clone(), samples.clone(), failures.clone());

        let mut services = Services::default();
        services.spawn("executor", executor.run());
        services.spawn(FETCHER, fetcher.run());
        services.spawn("listener", listener.run());
        services.spawn(
            "maintenance",
            Maintenance::new(database.clone(), maintenance_requests, trigger_sender, failures.clone()).run(),
        );
        services.spawn("registration", registration.run());
        services.spawn("heartbeat", Heartbeat::new(&database, leases, capacity.clone(), failures.clone()).run());
        services.spawn("completer", completer.run(database.clone(), bulk_database.clone()));
        services.spawn(
            "journal",
            JournalService::new(bulk_database.clone(), failures.clone())
                .run(journal_write_receiver, journal_request_receiver),
        );
        services
            .spawn("args loader", ArgsLoader::new(bulk_database.clone(), failures.clone()).run(args_request_receiver));
        services.spawn("statistics", create_statistics_writer().run());
        services.spawn("log monitor", watch_log_output(failures.clone()));
        let (readiness, final_statistics) = (readiness.clone(), create_statistics_writer());
        Ok(Self {
            services,
            host_id,
            database,
            readiness,
            capacity,
            ready_queue,
            final_statistics,
            stop_claiming,
            interrupt_guests,
        })
    }

    /// Returns the name of the first service that stops or panics.
    pub async fn wait_for_stopped_service(&mut self) -> &'static str {
        self.services.join_next().await.expect("the services have been started")
    }

    /// Stops claiming, lets running jobs finish until `grace` has elapsed or `force` completes, and then
    /// interrupts the rest. Leases are renewed until the outcomes are recorded.
    pub async fn drain(&mut self, grace: Duration, force: impl Future<Output = ()>) {
        tracing::info!(event = ?LogEvent::HostStopping, "stopping; running jobs have {grace:?} to finish, or until a second signal");
        self.readiness.is_stopping.store(true, Relaxed);
        self.stop_claiming.cancel();
        let finish_jobs = async {
            while self.services.join_next().await.is_some_and(|name| name != FETCHER) {}
            self.ready_queue.release_jobs(Duration::ZERO);
            self.capacity.slots.wait_until_all_free().await;
        };
        tokio::select! {
            _ = tokio::time::timeout(grace, finish_jobs) => {}
            () = force => {}
        }
        self.interrupt_guests.cancel();
        let record_outcomes = async {
            self.capacity.slots.wait_until_all_free().await;
            self.ready_queue.release_jobs(Duration::ZERO);
            self.capacity.wait_until_completions_recorded().await;
        };
        match tokio::time::timeout(COMPLETION_DRAIN_TIMEOUT, record_outcomes).await {
            Ok(()) => tracing::info!(event = ?LogEvent::HostStopped, "stopped"),
            Err(_) => {
                tracing::warn!("stopped with outcomes unrecorded; those jobs will run again when their leases expire")
            }
        }
    }

    pub async fn stop(mut self) {
        self.services.tasks.shutdown().await;
        let final_flush =
            async { tokio::join!(self.database.unregister_host(self.host_id), self.final_statistics.flush_rows(true)) };
        let _ = tokio::time::timeout(FINAL_FLUSH_TIMEOUT, final_flush).await;
        self.database.close().await;
    }
}
