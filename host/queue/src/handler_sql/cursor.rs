//! The client-side state of a transaction's open queries.

use std::collections::HashMap;

use crate::handler_sql::response::{MAX_BUFFER_BYTES, Response};

const MAX_OPEN_CURSORS: usize = 64;
/// In rows. Later pages grow toward `TARGET_PAGE_BYTES`.
pub(super) const FIRST_PAGE_SIZE: usize = 8;
const TARGET_PAGE_BYTES: usize = 512 << 10;
const MAX_PAGE_GROWTH_FACTOR: usize = 16;

pub(super) struct Page {
    pub rows: Vec<String>,
    /// The row count of the next `FETCH`. `None` if the server has no more rows.
    pub next_size: Option<usize>,
}

impl Page {
    pub fn from_response(Response { rows, byte_count, .. }: Response, requested_size: usize) -> Self {
        let next_size = (rows.len() == requested_size).then(|| {
            (requested_size * TARGET_PAGE_BYTES / byte_count).clamp(1, requested_size * MAX_PAGE_GROWTH_FACTOR)
        });
        Self { rows, next_size }
    }
}

pub(super) struct Cursor {
    /// Holds the rows that the handler has not read.
    pub page: Page,
    /// The step in which the cursor was opened.
    pub step: Option<String>,
}

#[derive(Default)]
pub(super) struct CursorSet {
    pub open: HashMap<u32, Cursor>,
    /// Cursors that are still declared on the server. The next batch closes them, which saves a round trip.
    pub finished_ids: Vec<u32>,
    last_id: u32,
}

impl CursorSet {
    pub fn is_full(&self) -> bool {
        let buffered_bytes: usize = self.open.values().flat_map(|cursor| &cursor.page.rows).map(String::len).sum();
        self.open.len() == MAX_OPEN_CURSORS || buffered_bytes > MAX_BUFFER_BYTES
    }

    pub fn allocate_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn close_cursor(&mut self, id: u32) {
        if self.open.remove(&id).is_some_and(|cursor| cursor.page.next_size.is_some()) {
            self.finished_ids.push(id);
        }
    }
}
