//! The resource limits of one attempt.

use std::time::Duration;

use bytesize::ByteSize;

/// The maximum size of args or a result, as JSON text.
pub const MAX_JSON_BYTES: usize = 8 << 20;
const MAX_DELAY: Duration = Duration::from_secs(98 * 365 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub fuel: u64,
    /// The sum of the guest's memories and tables.
    pub memory: ByteSize,
    pub timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: 200_000_000_000, memory: ByteSize::mib(256), timeout: Duration::from_secs(300) }
    }
}

/// The limits that a job was enqueued with.
#[derive(Clone, Copy, Debug, Default)]
pub struct LimitOverrides {
    pub fuel: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub timeout: Option<Duration>,
}

impl Limits {
    /// A job may lower its plugin's limits, and never raise them.
    pub fn apply_overrides(self, overrides: LimitOverrides) -> Self {
        Self {
            fuel: overrides.fuel.map_or(self.fuel, |fuel| fuel.min(self.fuel)),
            memory: overrides.memory_bytes.map_or(self.memory, |bytes| ByteSize(bytes).min(self.memory)),
            timeout: overrides.timeout.map_or(self.timeout, |timeout| timeout.min(self.timeout)),
        }
    }
}

/// Converts a delay that a guest requested, and caps it at `MAX_DELAY`.
pub(crate) fn clamp_delay(delay_ms: u64) -> Duration {
    Duration::from_millis(delay_ms).min(MAX_DELAY)
}
