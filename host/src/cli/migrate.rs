//! `wasmill migrate`.

use anyhow::Result;
use wasmill_queue::{Database, MigrationReport};

use super::invocation::Invocation;
use super::output::print_line;

pub async fn migrate_schema(invocation: &Invocation) -> Result<()> {
    let database = Database::new(invocation.get_target()?, 1);
    let MigrationReport { applied_steps, repairs } = database.migrate().await?;
    database.close().await;
    if applied_steps.is_empty() {
        print_line!("The schema is up to date.");
    } else {
        print_line!("Applied {}.", applied_steps.join(", "));
    }
    for repair in repairs {
        print_line!("{repair}");
    }
    Ok(())
}
