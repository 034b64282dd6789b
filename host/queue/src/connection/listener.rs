//! Sends notifications, and receives them on a dedicated `LISTEN` connection.

use std::time::Duration;

use postgres_protocol::escape::escape_literal;
use postgres_protocol::message::backend::Message;

use crate::connection::notification::Notification;
use crate::connection::pool::Database;
use crate::connection::target::Target;
use crate::connection::wire::{Connection, decode_error};
use crate::error::{Error, Result};

const CHANNEL: &str = "wasmill";
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(3);

impl Database {
    pub async fn send_notification(&self, notification: &Notification) -> Result<()> {
        let statement = format!("notify {CHANNEL}, {}", escape_literal(&notification.to_string()));
        self.run_statement(statement, RESPONSE_TIMEOUT).await.map(drop)
    }
}

/// A connection that has delivered a probe. It never reconnects, because its owner must poll after each
/// interval in which notifications could be lost.
pub struct Listener {
    connection: Connection,
}

impl Listener {
    /// `database` sends the probe, so that it takes the same path as a producer's notification.
    pub async fn connect(target: &Target, database: &Database) -> Result<Self> {
        let mut listener = Self { connection: target.connect().await?.connection };
        listener.run_statements(&format!("LISTEN {CHANNEL}")).await?;
        if let Err(error) = listener.probe(database).await {
            // A transaction pooler keeps the server's session after this connection closes.
            let _ = listener.run_statements("UNLISTEN *").await;
            return Err(error);
        }

        // The probe showed that no pooler shares this session, so its settings may be changed. Notifications
        // do not reset the idle timer, and keepalives let the server disconnect an unreachable listener.
        let keepalives = target.keepalives.iter().map(|(setting, value)| format!("; set {setting} = {value}"));
        let settings = format!("set idle_session_timeout = 0{}", keepalives.collect::<String>());
        listener.run_statements(&settings).await?;
        Ok(listener)
    }

    /// Sends a notification through `database` and waits for it. Notifications that precede it are discarded.
    pub async fn probe(&mut self, database: &Database) -> Result<()> {
        let probe = Notification::Probe(fastrand::u64(..));
        database.send_notification(&probe).await?;
        let receive_probe = async {
            while self.receive().await? != probe {}
            Ok(())
        };
        tokio::time::timeout(RESPONSE_TIMEOUT, receive_probe).await.unwrap_or(Err(Error::ProbeTimeout))
    }

    /// Cancel-safe.
    pub async fn receive(&mut self) -> Result<Notification> {
        loop {
            match self.connection.receive_message().await? {
                Message::NotificationResponse(body) => {
                    return Ok(Notification::from_payload(body.message().unwrap_or_default()));
                }
                Message::ErrorResponse(body) => return Err(decode_error(&body)),
                _ => {}
            }
        }
    }

    /// Notifications that arrive before the response are discarded.
    async fn run_statements(&mut self, statements: &str) -> Result<()> {
        let rows = tokio::time::timeout(RESPONSE_TIMEOUT, self.connection.fetch_rows(statements)).await;
        rows.map_err(|_| Error::Timeout(RESPONSE_TIMEOUT))?.map(drop)
    }
}
