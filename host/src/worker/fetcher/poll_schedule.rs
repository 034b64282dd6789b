//! Decides when to poll for jobs, so that one job wakes one host and an idle fleet sends few statements.

use std::time::{Duration, Instant};

use super::leader_election::{Announcement, Leader, LeaderElection};

const FIRST_FOLLOW_UP_DELAY: Duration = Duration::from_millis(1);
const MAX_INTERVAL_WITHOUT_LISTENER: Duration = Duration::from_millis(200);

pub struct PollSchedule {
    pub election: LeaderElection,
    poll_interval: Duration,
    is_listening: bool,
    /// When to poll because of a notification or another hint.
    hinted_poll_at: Option<Instant>,
    /// The next poll for commits that did not notify, and the delay that led to it.
    follow_up: Option<(Instant, Duration)>,
    periodic_poll_at: Instant,
}

impl PollSchedule {
    pub fn new(poll_interval: Duration, now: Instant) -> Self {
        let election = LeaderElection::new(now);
        Self {
            election,
            poll_interval,
            is_listening: false,
            hinted_poll_at: None,
            follow_up: None,
            periodic_poll_at: now,
        }
    }

    fn add_hint(&mut self, poll_at: Instant) {
        self.hinted_poll_at = Some(self.hinted_poll_at.map_or(poll_at, |earlier| earlier.min(poll_at)));
    }

    pub fn record_jobs_added(&mut self, now: Instant, has_backlog: bool) {
        self.add_hint(if has_backlog { now } else { now + self.election.get_response_delay() });
    }

    pub fn record_leading(&mut self, now: Instant, is_this_host: bool) {
        self.election.record_leading(now, is_this_host);
        self.hinted_poll_at.take_if(|poll_at| !is_this_host && *poll_at > now);
    }

    pub fn record_resignation(&mut self, now: Instant) {
        self.election.leader = Leader::None;
        self.periodic_poll_at = self.periodic_poll_at.max(now + self.election.get_response_delay());
        self.add_hint(self.periodic_poll_at.min(now + self.election.get_response_delay()));
    }

    pub fn set_listening(&mut self, now: Instant, is_listening: bool) {
        self.is_listening = is_listening;
        self.reset_leader(now);
    }

    /// After a gap in listening, or a change of host group, earlier announcements no longer apply.
    pub fn reset_leader(&mut self, now: Instant) {
        self.election.leader = Leader::None;
        self.request_poll(now);
    }

    pub fn request_poll(&mut self, now: Instant) {
        self.periodic_poll_at = now;
        self.add_hint(now);
    }

    /// Whether jobs may have arrived that the last poll did not see.
    pub fn may_have_new_jobs(&self) -> bool {
        self.has_hint() || self.follow_up.is_some() || !self.is_listening
    }

    pub fn has_hint(&self) -> bool {
        self.hinted_poll_at.is_some()
    }

    pub fn is_follower(&self) -> bool {
        matches!(self.election.leader, Leader::OtherHost { .. })
    }

    pub fn is_periodic_poll_due(&self, now: Instant) -> bool {
        self.periodic_poll_at <= now
    }

    pub fn get_next_poll_time(&self, has_capacity: bool) -> Instant {
        let latest = if let Leader::OtherHost { expires_at } = self.election.leader {
            expires_at
        } else {
            self.periodic_poll_at
        };
        let hinted = [self.hinted_poll_at, self.follow_up.map(|(poll_at, _)| poll_at)].into_iter().flatten();
        hinted.filter(|_| has_capacity).fold(latest, Instant::min)
    }

    pub fn record_poll(&mut self, now: Instant, was_periodic: bool, has_open_writers: bool, had_backlog: bool) {
        if was_periodic {
            let max_interval = if self.is_listening { Duration::MAX } else { MAX_INTERVAL_WITHOUT_LISTENER };
            self.periodic_poll_at = now + self.poll_interval.min(max_interval);
        }
        let was_hinted = self.hinted_poll_at.take().is_some();
        let delay = match self.follow_up {
            _ if was_hinted => Some(FIRST_FOLLOW_UP_DELAY),
            Some((poll_at, delay)) => Some(if poll_at <= now { delay * 2 } else { delay }),
            None => None,
        };
        // Beyond the poll interval, the periodic poll finds a slow commit just as soon.
        self.follow_up =
            delay.filter(|delay| has_open_writers && *delay < self.poll_interval).map(|delay| (now + delay, delay));
        self.election.record_poll(now, was_hinted, had_backlog);
    }

    /// What to announce to the group now. A host is busy when it leaves jobs unclaimed, or its cores are in use.
    pub fn take_announcement(&mut self, now: Instant, is_busy: bool) -> Option<Announcement> {
        self.election.set_busy(now, is_busy);
        if self.is_listening { self.election.take_announcement(now, self.has_hint()) } else { None }
    }

    pub fn get_announcement_time(&self) -> Option<Instant> {
        self.election.get_announcement_time().filter(|_| self.is_listening)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worker::fetcher::leader_election::{
        CONFIRM_DELAY, CONFIRM_TIMEOUT, IDLE_CONFIRM_INTERVAL, MAX_BUSY_TIME,
    };

    const MS: Duration = Duration::from_millis(1);

    fn create_leader(now: Instant) -> PollSchedule {
        let mut schedule = PollSchedule::new(500 * MS, now);
        schedule.election.group_size = 40;
        schedule.set_listening(now, true);
        schedule.record_poll(now, true, false, false);
        assert_eq!(schedule.take_announcement(now, false), Some(Announcement::Leading));
        schedule
    }

    #[test]
    fn a_leader_polls_at_once_and_then_confirms() {
        let now = Instant::now();
        let mut schedule = create_leader(now);
        schedule.record_jobs_added(now, false);
        assert_eq!(schedule.get_next_poll_time(true), now);
        schedule.record_poll(now, false, false, false);
        assert_eq!(schedule.take_announcement(now, false), None);
        assert_eq!(schedule.take_announcement(now + CONFIRM_DELAY, false), Some(Announcement::Leading));
    }

    #[test]
    fn a_follower_polls_within_a_second_unless_the_leader_confirms() {
        let now = Instant::now();
        let mut schedule = create_leader(now);
        schedule.record_leading(now, false);
        schedule.record_jobs_added(now, false);
        assert!((now + CONFIRM_TIMEOUT..=now + 800 * MS).contains(&schedule.get_next_poll_time(true)));
        schedule.record_leading(now + CONFIRM_DELAY, false);
        assert!(schedule.get_next_poll_time(true) > now + IDLE_CONFIRM_INTERVAL);
    }

    #[test]
    fn a_leader_that_stays_busy_resigns() {
        let now = Instant::now();
        let mut schedule = create_leader(now);
        assert_eq!(schedule.take_announcement(now, true), None);
        assert_eq!(schedule.take_announcement(now + MAX_BUSY_TIME, true), Some(Announcement::Resigned));
        assert_eq!(schedule.take_announcement(now + MAX_BUSY_TIME, true), None);
    }

    #[test]
    fn follow_up_delays_double_while_transactions_are_open() {
        let mut now = Instant::now();
        let mut schedule = create_leader(now);
        schedule.record_jobs_added(now, false);
        for delay_ms in [1, 2, 4, 8] {
            schedule.record_poll(now, false, true, false);
            assert_eq!(schedule.get_next_poll_time(true), now + delay_ms * MS);
            now += delay_ms * MS;
        }
        schedule.record_poll(now, false, false, false);
        assert!(!schedule.may_have_new_jobs());
    }
}
