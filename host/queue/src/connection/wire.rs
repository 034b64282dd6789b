//! One connection to Postgres. `postgres-protocol` encodes the messages; this file sends and receives them.
//!
//! Neither sqlx nor tokio-postgres can enforce `require_auth`, or bind many parameter sets before one `Sync`.

use std::str::FromStr;

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::IsNull;
use postgres_protocol::message::backend::{DataRowBody, ErrorResponseBody, Message};
use postgres_protocol::message::frontend;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::error::{Error, Result};

const MIN_READ_BYTES: usize = 8 << 10;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Stream for T {}

pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    input: BytesMut,
    is_ready: bool,
}

/// Every column is in text format.
pub(crate) struct Row(pub DataRowBody);

impl Row {
    pub fn get_nullable_text(&self, column: usize) -> Result<Option<&str>> {
        let range = self.0.ranges().nth(column)?.ok_or_else(|| Error::Decode(format!("no column {column}")))?;
        let text = range.map(|range| str::from_utf8(&self.0.buffer()[range])).transpose();
        text.map_err(|error| Error::Decode(format!("column {column} is not UTF-8: {error}")))
    }

    pub fn get_text(&self, column: usize) -> Result<&str> {
        self.get_nullable_text(column)?.ok_or_else(|| Error::Decode(format!("column {column} is null")))
    }

    pub fn parse_column<T: FromStr>(&self, column: usize) -> Result<T> {
        self.get_text(column)?.parse().map_err(|_| Error::Decode(format!("column {column} has an unexpected type")))
    }
}

/// Extended-protocol messages for one round trip. After an error, the server skips the remaining ones.
///
/// It uses only the unnamed statement, so it leaves no state on a pooler's server connection.
#[derive(Default)]
pub(crate) struct Pipeline {
    messages: BytesMut,
    pub execution_count: u32,
}

impl Pipeline {
    pub fn get_byte_count(&self) -> usize {
        self.messages.len()
    }

    /// Postgres infers the type of each parameter.
    pub fn add_parse(&mut self, statement: &str) -> Result<()> {
        Ok(frontend::parse("", statement, [], &mut self.messages)?)
    }

    /// Executes the statement that was parsed last. Each value is in its type's text format.
    pub fn add_execution(&mut self, values: &[Option<String>]) -> Result<()> {
        let write_value = |value: &Option<String>, buffer: &mut BytesMut| {
            buffer.extend_from_slice(value.as_deref().unwrap_or_default().as_bytes());
            Ok(if value.is_some() { IsNull::No } else { IsNull::Yes })
        };
        frontend::bind("", "", [], values, write_value, [], &mut self.messages)
            .map_err(|_| Error::Connection(format!("{} parameters do not fit in one message", values.len())))?;
        self.execution_count += 1;
        Ok(frontend::execute("", 0, &mut self.messages)?)
    }

    pub fn add_statement(&mut self, statement: &str) -> Result<()> {
        self.add_parse(statement)?;
        self.add_execution(&[])
    }
}

impl Connection {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, input: BytesMut::new(), is_ready: false }
    }

    /// False after a FATAL error, an I/O error, or a request whose future was dropped.
    pub fn is_ready(&self) -> bool {
        self.is_ready
    }

    /// Runs any number of statements in one simple-protocol message.
    pub async fn fetch_rows(&mut self, statements: &str) -> Result<Vec<Row>> {
        let (mut request, mut rows) = (BytesMut::with_capacity(statements.len() + 6), Vec::new());
        frontend::query(statements, &mut request)?;
        let collect_row = |message| {
            if let Message::DataRow(body) = message {
                rows.push(Row(body));
            }
        };
        self.run_request(&request, collect_row).await?;
        Ok(rows)
    }

    pub async fn run_pipeline(&mut self, mut pipeline: Pipeline, on_message: impl FnMut(Message)) -> Result<()> {
        frontend::sync(&mut pipeline.messages);
        self.run_request(&pipeline.messages, on_message).await
    }

    async fn run_request(&mut self, request: &[u8], on_message: impl FnMut(Message)) -> Result<()> {
        if !std::mem::take(&mut self.is_ready) {
            return Err(Error::Connection("an earlier request did not complete".into()));
        }
        self.send_bytes(request).await?;
        self.wait_until_ready(on_message).await
    }

    /// Reads up to `ReadyForQuery`, and returns the first error that the server reported.
    pub async fn wait_until_ready(&mut self, mut on_message: impl FnMut(Message)) -> Result<()> {
        let mut result = Ok(());
        while !self.is_ready {
            match self.receive_message().await {
                Ok(Message::ReadyForQuery(_)) => self.is_ready = true,
                Ok(Message::ErrorResponse(body)) => result = result.and(Err(decode_error(&body))),
                Ok(message) => on_message(message),
                // The server closes the connection after a FATAL error.
                Err(error) => return result.and(Err(error)),
            }
        }
        result
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream.write_all(bytes).await?;
        Ok(self.stream.flush().await?)
    }

    /// Cancel-safe: a partial message stays in the buffer.
    pub async fn receive_message(&mut self) -> Result<Message> {
        loop {
            if let Some(message) = Message::parse(&mut self.input)? {
                return Ok(message);
            }
            if self.input.len() == self.input.capacity() {
                self.input.reserve(MIN_READ_BYTES);
            }
            if self.stream.read_buf(&mut self.input).await? == 0 {
                return Err(Error::Connection("the server closed the connection".into()));
            }
        }
    }

    /// Sends `Terminate`, so that the server logs no unexpected disconnect.
    pub async fn close(mut self) {
        let mut request = BytesMut::new();
        frontend::terminate(&mut request);
        let _ = self.send_bytes(&request).await;
        let _ = self.stream.shutdown().await;
    }
}

pub(crate) fn decode_error(body: &ErrorResponseBody) -> Error {
    let find_field = |tag| {
        let field = body.fields().find(|field| Ok(field.type_() == tag)).ok()??;
        Some(String::from_utf8_lossy(field.value_bytes()).into_owned())
    };
    Error::from_response(find_field(b'C').unwrap_or_default(), &find_field(b'M').unwrap_or_default(), find_field(b'H'))
}
