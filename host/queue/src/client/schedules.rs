//! Lists, sets and removes cron schedules.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{Array, KnownFormat, ObjectBuilder, SchemaFormat, Type};

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;
use crate::worker::hosts::Schedule;

const LIST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Schedule)]
pub struct ScheduleRecord {
    pub name: String,
    pub tenant: Option<String>,
    pub kind: String,
    pub queue: String,
    pub cron: String,
    pub zone: String,
    pub catch_up: String,
    pub overlap: bool,
    pub last_job_id: Option<i64>,
    #[schema(schema_with = build_timestamps_schema)]
    pub next_runs: Vec<String>,
}

fn build_timestamps_schema() -> Array {
    let format = SchemaFormat::KnownFormat(KnownFormat::DateTime);
    Array::new(ObjectBuilder::new().schema_type(Type::String).format(Some(format)))
}

impl Database {
    /// Ordered by their next run.
    pub async fn list_schedules(&self, tenant: Option<&str>, limit: u32) -> Result<Vec<ScheduleRecord>> {
        self.fetch_value(Call::new("list_schedules").arg(tenant).arg(limit).with_timeout(LIST_TIMEOUT)).await
    }

    /// Returns the time of the schedule's next run.
    pub async fn set_schedule(&self, kind: &str, schedule: &Schedule) -> Result<String> {
        let Schedule { name, cron, args, zone, tenant, queue, priority, catch_up, overlap } = schedule;
        let call = Call::new("schedule").arg(name).arg(cron).arg(kind).arg(args).arg(zone).arg(tenant).arg(queue);
        self.fetch_value(call.arg(priority).arg(catch_up).arg(overlap)).await
    }

    /// Returns false if the schedule did not exist.
    pub async fn remove_schedule(&self, name: &str, tenant: Option<&str>) -> Result<bool> {
        self.fetch_value(Call::new("unschedule").arg(name).arg(tenant)).await
    }
}
