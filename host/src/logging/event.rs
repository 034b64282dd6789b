//! Stable names for the log records that programs and tests wait for.

/// The `event` field of a log record, written as `event = ?LogEvent::HostReady`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogEvent {
    HostReady,
    HostStopping,
    HostStopped,
    HttpServerStarted,

    ListenerConnected,
    ListenerLost,
    NotificationsUnavailable,
    NotificationsRestored,
    NotifyQueueFilling,

    /// Has `job_count`.
    ClaimFinished,
    PartitionScanFinished,
    /// Has `task`.
    MaintenanceBatchFinished,
    LeasesChecked,

    /// The first failure of `operation`, and each one after the second.
    OperationFailed,
    /// The second failure of `operation` in a row, which makes the host not ready.
    OperationFailing,
    OperationRecovered,

    /// Has `job`, `kind`, `attempt` and `outcome`, as do the next two. Each attempt logs one of the three.
    AttemptEnded,
    JobFailed,
    JobPostponed,
    /// Replaces the three above in `wasmill dev`.
    JobResult,
    /// Has `job_count`.
    CompletionsFenced,

    /// Has `kind`, as do the next five.
    PluginLoaded,
    PluginRejected,
    PluginRemoved,
    /// Several files have the name of one kind.
    PluginFileIgnored,
    /// A script's top-level code has logged something, or must run in every job.
    TopLevelCodeReported,
    CompileStarted,
    EngineCompileStarted,
    PluginDirectoryScanned,

    BuildStarted,
    BuildFailed,
    PostgresDownloadStarted,
    SpanExportFailed,
}
