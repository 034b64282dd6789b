//! `wasmill grant`.

use anyhow::Result;
use wasmill_queue::Database;

use super::output::print_line;
use crate::terminal;

#[derive(clap::Args)]
pub struct GrantCommand {
    role: String,
    #[arg(required = true, value_parser = ["enqueue", "read", "operate", "host", "sql"])]
    access: Vec<String>,
}

impl GrantCommand {
    pub async fn run(self, database: &Database) -> Result<()> {
        for access in &self.access {
            database.grant_access(&self.role, access).await?;
            print_line!("Granted {access} to {}.", terminal::escape_line(&self.role));
        }
        Ok(())
    }
}
