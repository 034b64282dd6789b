//! The requests that an engine sends to the host, as JSON with an optional payload of bytes.
//!
//! The engine is as untrusted as its script. Those requests that mirror `wit/handler.wit` have the rules stated there.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// An empty item takes three bytes of JSON, and many times that on the host.
const MAX_LIST_LENGTH: usize = 1 << 17;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    /// The payload is the result.
    Succeed,
    Retry {
        message: String,
        delay_ms: Option<u64>,
    },
    Fail(String),
    Snooze(u64),
    /// Top-level code has reached an `action` that must happen in each job.
    Defer {
        action: String,
        stack: String,
    },

    Resource(String),
    Log,
    Random(u32),
    /// Returns the next completed operation, or nothing after `timeout_ms`.
    Wait {
        timeout_ms: Option<u32>,
    },

    Context,
    Config,
    Secret(String),
    Folder(String),
    BeginStep(String),
    FinishStep(Option<String>),
    Sleep {
        name: String,
        duration_ms: u64,
    },
    Progress {
        done: u64,
        total: Option<u64>,
    },
    /// Job ids are strings, because a JavaScript number would round them.
    Parents(String),
    Spawn {
        kind: String,
        args: String,
        options: String,
    },
    SqlExecute {
        statement: String,
        #[serde(deserialize_with = "deserialize_list")]
        parameters: Vec<String>,
    },
    SqlQuery {
        statement: String,
        parameters: String,
    },
    SqlFetch(u32),
    SqlClose(u32),

    // These three return the id of an operation.
    HttpSend(HttpRequest),
    /// An empty payload ends the body.
    HttpWrite(u32),
    HttpRead(u32),
    HttpClose(u32),
    File(FileRequest),
}

#[derive(Deserialize)]
pub(crate) struct HttpRequest {
    /// An id that the engine chooses.
    pub exchange: u32,
    pub method: String,
    pub url: String,
    /// Each character of a value is one byte.
    #[serde(deserialize_with = "deserialize_list")]
    pub headers: Vec<(String, String)>,
    /// Whether the body follows in `HttpWrite` requests. Otherwise it is the payload.
    #[serde(default)]
    pub streams_body: bool,
}

/// Paths are absolute. The reply is `{"Ok": value}` or `{"Err": "ENOENT"}`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileRequest {
    Open(OpenRequest),
    Close(u32),
    Sync(u32),
    Read {
        file: u32,
        offset: u64,
        length: u64,
    },
    /// Without an `offset`, it appends.
    Write {
        file: u32,
        offset: Option<u64>,
    },
    Truncate {
        file: u32,
        size: u64,
    },
    StatFile(u32),
    Stat {
        path: String,
        follow: bool,
    },
    List(String),
    CreateDirectory(String),
    RemoveDirectory(String),
    Unlink(String),
    Rename {
        from: String,
        to: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct OpenRequest {
    pub path: String,
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
}

fn deserialize_list<'de, D: Deserializer<'de>, Item: Deserialize<'de>>(deserializer: D) -> Result<Vec<Item>, D::Error> {
    struct ListVisitor<Item>(PhantomData<Item>);

    impl<'de, Item: Deserialize<'de>> Visitor<'de> for ListVisitor<Item> {
        type Value = Vec<Item>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(formatter, "a list of at most {MAX_LIST_LENGTH} items")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let list: Vec<Item> = std::iter::from_fn(|| items.next_element().transpose())
                .take(MAX_LIST_LENGTH + 1)
                .collect::<Result<_, _>>()?;
            if list.len() > MAX_LIST_LENGTH { Err(Error::invalid_length(list.len(), &self)) } else { Ok(list) }
        }
    }

    deserializer.deserialize_seq(ListVisitor(PhantomData))
}
