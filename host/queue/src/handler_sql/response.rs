//! Accumulates the server's response to a pipeline.

use postgres_protocol::message::backend::Message;

use crate::connection::wire::Row;

/// Bounds the parameters of one call, the rows of one response, and the buffered rows of one transaction.
pub(super) const MAX_BUFFER_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Response {
    /// The first column of each row. Incomplete if `byte_count` exceeds `MAX_BUFFER_BYTES`.
    pub rows: Vec<String>,
    pub byte_count: usize,
    pub affected_row_count: u64,
}

impl Response {
    pub fn add_message(&mut self, message: Message) {
        match message {
            Message::CommandComplete(body) => {
                let row_count = body.tag().ok().and_then(|tag| tag.rsplit(' ').next()?.parse::<u64>().ok());
                self.affected_row_count += row_count.unwrap_or(0);
            }
            Message::DataRow(body) => {
                let row = Row(body);
                let text = row.get_nullable_text(0).unwrap_or_default();
                self.byte_count += text.map_or(0, str::len) + size_of::<String>();
                if self.byte_count <= MAX_BUFFER_BYTES {
                    self.rows.extend(text.map(str::to_owned));
                }
            }
            _ => {}
        }
    }
}
