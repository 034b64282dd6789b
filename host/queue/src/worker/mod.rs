//! The calls that a host makes.

pub(crate) mod claim;
pub(crate) mod complete;
pub(crate) mod hosts;
pub(crate) mod journal;
pub(crate) mod lease;
pub(crate) mod maintenance;
pub(crate) mod partitions;
pub(crate) mod statistics;

pub use claim::{Claim, ClaimRequest, ClaimedJob, History, JobOptions, PartitionClaim, PartitionQuota, Snapshot};
pub use complete::{Attempt, Completion, CompletionSummary, Outcome, Transition};
pub use hosts::{HostDescription, HostRegistration, NotifyQueue, PluginSettingsSummary, PluginStatus, Schedule};
pub use journal::{JournalContent, JournalEntry, ParentRecord};
pub use lease::Renewal;
pub use maintenance::{BatchStatus, DueMaintenance, MaintenanceTask};
pub use partitions::{PageRequest, Partition, PartitionGroup, PartitionHint, PartitionScan, ScanCursor};
pub use statistics::StatisticRow;
