//! The operations inside a transaction: the handler's calls, and the checks that run when a plugin loads.
//!
//! In each, `step` is the name of the handler's open step, and `tenant` is the job's tenant.

use crate::error::{Error, Result};
use crate::handler_sql::cursor::{Cursor, FIRST_PAGE_SIZE, Page};
use crate::handler_sql::response::{MAX_BUFFER_BYTES, Response};
use crate::handler_sql::savepoint::{Batch, create_invalid_parameter_error};
use crate::handler_sql::statement::Statement;
use crate::handler_sql::transaction::Transaction;

impl Transaction {
    /// Has Postgres parse `statement`. `PREPARE` rejects commands that could end the transaction.
    pub async fn check(&mut self, statement: &Statement) -> Result<()> {
        let mut batch = self.start_batch()?;
        for text in [
            &format!("prepare wasmill_check as {}", statement.text),
            "select cardinality(parameter_types) from pg_prepared_statements where name = 'wasmill_check'",
            "deallocate wasmill_check",
        ] {
            batch.last_pipeline.add_statement(text)?;
        }
        let expected_count = statement.parameter_names.len().to_string();
        let actual_count = self.run_batch(batch, None).await?.rows.concat();
        if actual_count != expected_count {
            return Err(create_invalid_parameter_error(format!(
                "Postgres finds {actual_count} parameters in it, but wasmill finds {expected_count}. Simplify its \
                 quoting"
            )));
        }
        Ok(())
    }

    /// Whether the role has the privileges that `commit_with` requires.
    pub async fn may_commit_jobs(&mut self) -> Result<bool> {
        let mut batch = self.start_batch()?;
        batch.last_pipeline.add_statement("select wasmill.may_sql()")?;
        match self.run_batch(batch, None).await {
            Err(Error::Server { .. }) => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Runs `statement` once for each JSON object in `parameter_sets`, and returns the affected row count.
    pub async fn execute(
        &mut self,
        statement: &Statement,
        parameter_sets: &[String],
        tenant: Option<&str>,
    ) -> Result<u64> {
        let mut batch = self.start_batch()?;
        batch.last_pipeline.add_parse(&statement.text)?;
        for parameters in parameter_sets {
            batch.add_execution(
                &statement.bind_parameters(parameters, tenant).map_err(create_invalid_parameter_error)?,
            )?;
        }
        Ok(self.run_batch(batch, None).await?.affected_row_count)
    }

    /// Opens a cursor, buffers its first page, and returns its ID.
    pub async fn query(
        &mut self,
        statement: &Statement,
        parameters: &str,
        tenant: Option<&str>,
        step: Option<&str>,
    ) -> Result<u32> {
        if statement.modifies_rows && !statement.has_returning {
            let message = "the statement returns no rows. Run it with `execute`, or add RETURNING to it";
            return Err(create_invalid_parameter_error(message.into()));
        }
        if self.cursors.is_full() {
            let message = format!("{} queries are open. Read some to their end first", self.cursors.open.len());
            return Err(create_invalid_parameter_error(message));
        }
        let (id, text, mut batch) = (self.cursors.allocate_id(), &statement.text, self.start_batch()?);
        batch.last_pipeline.add_parse(&if statement.modifies_rows {
            // `DECLARE CURSOR` rejects a data-modifying statement.
            format!("with wasmill_row as ({text}) select to_json(wasmill_row) from wasmill_row")
        } else {
            format!(
                "declare wasmill_{id} no scroll cursor for select to_json(wasmill_row) from ({text}) as wasmill_row"
            )
        })?;
        batch.add_execution(&statement.bind_parameters(parameters, tenant).map_err(create_invalid_parameter_error)?)?;
        let page = match statement.modifies_rows {
            true => Page { rows: self.fetch_rows(batch, step).await?.rows, next_size: None },
            false => self.fetch_page(batch, id, FIRST_PAGE_SIZE, step).await?,
        };
        self.cursors.open.insert(id, Cursor { page, step: step.map(str::to_owned) });
        Ok(id)
    }

    /// Returns the next rows of cursor `id`, or none at its end.
    ///
    /// It takes `step` because Postgres evaluates a query's functions as rows are fetched, so a fetch can write.
    pub async fn fetch(&mut self, id: u32, step: Option<&str>) -> Result<Vec<String>> {
        let Some(mut cursor) = self.cursors.open.remove(&id) else {
            return Err(create_invalid_parameter_error("the query is closed".into()));
        };
        if let Some(page_size) = cursor.page.next_size.filter(|_| cursor.page.rows.is_empty()) {
            let batch = self.start_batch()?;
            cursor.page = self.fetch_page(batch, id, page_size, step.or(cursor.step.as_deref())).await?;
        }
        let rows = std::mem::take(&mut cursor.page.rows);
        if !rows.is_empty() {
            self.cursors.open.insert(id, cursor);
        }
        Ok(rows)
    }

    /// Closes cursor `id`.
    pub fn close(&mut self, id: u32) {
        self.cursors.close_cursor(id);
    }

    async fn fetch_page(&mut self, mut batch: Batch, id: u32, page_size: usize, step: Option<&str>) -> Result<Page> {
        batch.last_pipeline.add_statement(&format!("fetch {page_size} from wasmill_{id}"))?;
        let page = Page::from_response(self.fetch_rows(batch, step).await?, page_size);
        if page.next_size.is_none() {
            self.cursors.finished_ids.push(id);
        }
        Ok(page)
    }

    async fn fetch_rows(&mut self, batch: Batch, step: Option<&str>) -> Result<Response> {
        let response = self.run_batch(batch, step).await?;
        if response.byte_count > MAX_BUFFER_BYTES {
            // The savepoint is already released, so only aborting the transaction undoes this call's writes.
            self.session = None;
            let message = "a page of rows is over 64 MiB. Select fewer or smaller columns";
            return Err(create_invalid_parameter_error(message.into()));
        }
        Ok(response)
    }
}
