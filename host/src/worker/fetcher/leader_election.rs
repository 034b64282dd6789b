//! Chooses the host of a group that polls and responds to notifications at once.
//!
//! The last host to announce `Leading` is the leader. The followers wait for a random delay, and poll only
//! if the leader has not confirmed. Leadership is only a hint: two leaders, or none, cost statements and never a job.

use std::time::{Duration, Instant};

/// A leader confirms a poll this long after it, so as not to delay the job that it found.
pub const CONFIRM_DELAY: Duration = Duration::from_millis(20);
pub const CONFIRM_TIMEOUT: Duration = Duration::from_millis(200);
pub const IDLE_CONFIRM_INTERVAL: Duration = Duration::from_secs(3);
/// A leader that stays busy for this long resigns.
pub const MAX_BUSY_TIME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leader {
    ThisHost,
    OtherHost { expires_at: Instant },
    None,
}

#[derive(Debug, PartialEq)]
pub enum Announcement {
    Leading,
    Resigned,
}

pub struct LeaderElection {
    pub group_size: u32,
    pub leader: Leader,
    confirm_at: Instant,
    busy_since: Option<Instant>,
}

impl LeaderElection {
    pub fn new(now: Instant) -> Self {
        Self { group_size: 1, leader: Leader::None, confirm_at: now, busy_since: None }
    }

    /// It is spread so that the first host's announcement usually arrives before the second host acts.
    pub fn get_random_delay(&self, per_host_ms: u32) -> Duration {
        Duration::from_millis((self.group_size.saturating_sub(1) * per_host_ms).min(600).into())
            .mul_f64(fastrand::f64())
    }

    /// How long this host waits before it polls for jobs that it was notified of.
    pub fn get_response_delay(&self) -> Duration {
        match self.leader {
            Leader::ThisHost => Duration::ZERO,
            Leader::None => self.get_random_delay(5),
            Leader::OtherHost { .. } => CONFIRM_TIMEOUT + self.get_random_delay(20),
        }
    }

    /// Every host receives the announcements in the same order, so all agree on the last one.
    pub fn record_leading(&mut self, now: Instant, is_this_host: bool) {
        let timeout = IDLE_CONFIRM_INTERVAL + Duration::from_secs(1) + self.get_random_delay(20);
        self.leader = if is_this_host { Leader::ThisHost } else { Leader::OtherHost { expires_at: now + timeout } };
    }

    pub fn record_poll(&mut self, now: Instant, was_hinted: bool, had_backlog: bool) {
        match self.leader {
            Leader::ThisHost if was_hinted => self.confirm_at = self.confirm_at.min(now + CONFIRM_DELAY),
            Leader::OtherHost { expires_at } if expires_at <= now || was_hinted && !had_backlog => {
                self.leader = Leader::None
            }
            _ => {}
        }
    }

    pub fn set_busy(&mut self, now: Instant, is_busy: bool) {
        self.busy_since = is_busy.then(|| self.busy_since.unwrap_or(now));
    }

    pub fn take_announcement(&mut self, now: Instant, has_pending_hint: bool) -> Option<Announcement> {
        let is_busy = self.busy_since.is_some();
        match self.leader {
            Leader::None if is_busy || has_pending_hint => None,
            Leader::ThisHost | Leader::OtherHost { .. } if self.get_announcement_time().is_none_or(|at| now < at) => {
                None
            }
            Leader::ThisHost if is_busy => {
                self.leader = Leader::None;
                Some(Announcement::Resigned)
            }
            _ => {
                (self.leader, self.confirm_at) = (Leader::ThisHost, now + IDLE_CONFIRM_INTERVAL);
                Some(Announcement::Leading)
            }
        }
    }

    /// When a leader next confirms or resigns.
    pub fn get_announcement_time(&self) -> Option<Instant> {
        (self.leader == Leader::ThisHost)
            .then(|| self.busy_since.map_or(self.confirm_at, |since| since + MAX_BUSY_TIME))
    }
}
