//! The calls of the CLI and the HTTP API. The types that derive `ToSchema` define the OpenAPI document, so their doc
//! comments are public.

pub(crate) mod bulk;
pub(crate) mod enqueue;
pub(crate) mod health;
pub(crate) mod jobs;
pub(crate) mod limits;
pub(crate) mod plugins;
pub(crate) mod queues;
pub(crate) mod reports;
pub(crate) mod schedules;
pub(crate) mod search;
pub(crate) mod workflows;

pub use bulk::BulkAction;
pub use enqueue::{EnqueueOptions, EnqueueTransaction, is_valid_kind};
pub use health::{Health, HostHealth, RejectedPlugin, UnservedBacklog};
pub use jobs::{AttemptRecord, JobRecord, JobState, JobSummary, Progress, StepRecord};
pub use limits::LimitRecord;
pub use plugins::{DeployedVersion, PluginOnHost, PluginReport};
pub use queues::QueueRecord;
pub use reports::{FailureGroup, HostRecord, Overview, Percentiles, Period, TenantUsage};
pub use schedules::ScheduleRecord;
pub use search::{JobFilter, JobPage};
pub use workflows::{EdgeType, Workflow, WorkflowEdge};
