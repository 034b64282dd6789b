//! The payloads on the `wasmill` channel. They are hints: a lost notification only adds latency.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Notification {
    /// Jobs were committed to this queue. `None` means any queue.
    JobsAdded(Option<String>),
    /// `host_id` has polled, has free capacity, and handles `JobsAdded` for its host group.
    Leading { host_group: String, host_id: i64 },
    /// The leader of `host_group` has no free capacity, or is shutting down.
    Resigned { host_group: String },
    /// A listener's self-test, with a random nonce.
    Probe(u64),
}

impl fmt::Display for Notification {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JobsAdded(Some(queue)) => write!(formatter, "queue {queue}"),
            Self::JobsAdded(None) => write!(formatter, "any"),
            Self::Leading { host_group, host_id } => write!(formatter, "leading {host_group} {host_id}"),
            Self::Resigned { host_group } => write!(formatter, "resigned {host_group}"),
            Self::Probe(nonce) => write!(formatter, "probe {nonce}"),
        }
    }
}

impl Notification {
    /// An unknown payload is `JobsAdded(None)`, so `NOTIFY wasmill` without a payload also triggers a poll.
    pub(super) fn from_payload(payload: &str) -> Self {
        let parsed = payload.split_once(' ').and_then(|(keyword, arguments)| match keyword {
            "queue" => Some(Self::JobsAdded(Some(arguments.into()))),
            "leading" => {
                let (host_group, host_id) = arguments.split_once(' ')?;
                Some(Self::Leading { host_group: host_group.into(), host_id: host_id.parse().ok()? })
            }
            "resigned" => Some(Self::Resigned { host_group: arguments.into() }),
            "probe" => arguments.parse().ok().map(Self::Probe),
            _ => None,
        });
        parsed.unwrap_or(Self::JobsAdded(None))
    }
}
