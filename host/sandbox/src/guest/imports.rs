//! Implements each interface of `wit/handler.wit`, by reading the context or delegating to a capability.

use wasmtime::Result;

use crate::backend::{Parent, SqlFailure};
use crate::bindings::wasmill::job as wit;
use crate::capabilities::{files, secrets, sql, steps};
use crate::guest::state::Guest;

impl wit::context::Host for Guest {
    fn id(&mut self) -> i64 {
        self.context.job.id
    }

    fn attempt(&mut self) -> u32 {
        self.context.job.attempt
    }

    fn tenant(&mut self) -> Option<String> {
        self.context.job.tenant.as_deref().map(Into::into)
    }

    fn deadline(&mut self) -> u64 {
        self.context.get_deadline_ms()
    }

    fn idempotency_key(&mut self) -> String {
        self.context.job.format_idempotency_key()
    }

    fn meta(&mut self) -> Option<String> {
        self.context.job.meta.clone()
    }
}

impl wit::log::Host for Guest {
    fn write(&mut self, bytes: Vec<u8>) {
        self.context.log.append_bytes(&bytes);
    }

    fn write_words(&mut self, words: (u64, u64, u64, u64, u64, u64, u64, u64), length: u8) {
        let words = <[u64; 8]>::from(words).map(u64::to_le_bytes);
        let bytes = words.as_flattened();
        self.context.log.append_bytes(&bytes[..bytes.len().min(length.into())]);
    }
}

impl wit::steps::Host for Guest {
    async fn begin(&mut self, name: String) -> Result<Option<String>> {
        self.capabilities.steps.begin_step(&self.context, name).await
    }

    async fn finish(&mut self, value: Option<String>) -> Result<()> {
        self.capabilities.steps.finish_step(&self.context, value).await
    }

    /// Returns the remaining time, which is always 0, because the guest is suspended while any remains.
    async fn sleep(&mut self, name: String, duration_ms: u64) -> Result<u64> {
        self.capabilities.steps.suspend_for(&self.context, name, duration_ms).await.map(|()| 0)
    }

    async fn progress(&mut self, done: u64, total: Option<u64>) -> Result<()> {
        steps::report_progress(&self.context, done, total);
        Ok(())
    }
}

impl wit::parents::Host for Guest {
    async fn page(&mut self, after_id: i64) -> Result<Vec<Parent>> {
        Ok(self.context.get_journal().list_parents(after_id).await?)
    }
}

impl wit::children::Host for Guest {
    fn spawn(&mut self, kind: String, args: String, options: String) -> Result<u32> {
        Ok(self.capabilities.children.add_child(&self.context, &self.capabilities.steps, kind, args, &options)?)
    }
}

impl wit::config::Host for Guest {
    fn get(&mut self) -> String {
        self.context.plugin.grants.config.clone()
    }
}

impl wit::secrets::Host for Guest {
    fn get(&mut self, name: String) -> Result<String> {
        Ok(secrets::read_secret(&self.context, &name)?)
    }
}

impl wit::files::Host for Guest {
    fn folder(&mut self, name: String) -> Result<String> {
        files::authorize_directory(&self.context, &name)?;
        self.mount_directories()?;
        Ok(self.get_wasi().mounts.get_guest_path(&name)?)
    }
}

impl wit::sql::Host for Guest {
    async fn execute(&mut self, statement: String, parameters: Vec<String>) -> Result<Result<u64, SqlFailure>> {
        Ok(sql::execute_statement(&self.context, &self.capabilities.steps, &statement, &parameters).await?)
    }

    async fn query(&mut self, statement: String, parameters: String) -> Result<Result<u32, SqlFailure>> {
        Ok(sql::open_cursor(&self.context, &self.capabilities.steps, &statement, &parameters).await?)
    }

    async fn fetch(&mut self, cursor: u32) -> Result<Result<Vec<String>, SqlFailure>> {
        Ok(sql::fetch_rows(&self.context, &self.capabilities.steps, cursor).await?)
    }

    async fn close(&mut self, cursor: u32) -> Result<()> {
        Ok(sql::close_cursor(&self.context, cursor).await?)
    }
}

impl wit::interpreter::Host for Guest {
    fn declare(&mut self) {}
}
