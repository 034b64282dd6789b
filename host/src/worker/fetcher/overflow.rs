//! Bounds the partitions that a host tracks, and with them its memory.
//!
//! A group that does not fit overflows. Its partitions are then dropped after one claim each, and
//! the next page of its tenants is read whenever it runs low. So its tenants are still served round-robin.

use std::collections::HashMap;
use std::sync::Arc;

use wasmill_queue::{PageRequest, Partition, PartitionGroup, ScanCursor};

const MAX_PARTITIONS: usize = 16_384;
const MIN_PAGE_SIZE: usize = 16;

/// How the host has discovered a partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Discovery {
    /// It is one of a few new ones, and must not wait for a page to reach it.
    Arrival,
    Bulk,
    /// The page's size was chosen to fit.
    Page,
}

#[derive(Default)]
pub struct Overflow {
    partition_count: usize,
    counts_by_group: HashMap<PartitionGroup, usize>,
    /// The groups that have untracked partitions, with the first tenant of their next page.
    cursors: HashMap<PartitionGroup, Arc<str>>,
}

impl Overflow {
    /// Counts a new partition if it fits.
    pub fn try_add(&mut self, partition: &Partition, discovery: Discovery) -> bool {
        let group_count = self.counts_by_group.entry(partition.into()).or_default();
        let fits = *group_count == 0
            || match discovery {
                Discovery::Arrival => self.partition_count < 3 * MAX_PARTITIONS,
                Discovery::Bulk => self.partition_count < MAX_PARTITIONS,
                Discovery::Page => true,
            };
        if fits {
            *group_count += 1;
            self.partition_count += 1;
        } else {
            self.cursors.entry(partition.into()).or_insert_with(|| partition.tenant.clone());
        }
        fits
    }

    pub fn remove(&mut self, partition: &Partition) {
        self.partition_count -= 1;
        let group = partition.into();
        match self.counts_by_group.get_mut(&group) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.counts_by_group.remove(&group)),
        }
    }

    pub fn is_overflowing(&self, partition: &Partition) -> bool {
        !self.cursors.is_empty() && self.cursors.contains_key(&partition.into())
    }

    /// A full scan starts at each group's first tenant, and must not rewind a group's rotation.
    pub fn add_cursor(&mut self, ScanCursor { group, tenant }: ScanCursor, discovery: Discovery) {
        if discovery == Discovery::Page || !self.cursors.contains_key(&group) {
            self.cursors.insert(group, tenant);
        }
    }

    /// For the groups that run low. The response says which of them still overflow.
    pub fn take_page_request(&mut self) -> Option<PageRequest> {
        let page_size = (MAX_PARTITIONS / 2).checked_div(self.cursors.len())?.max(MIN_PAGE_SIZE);
        let is_low = |group: &PartitionGroup| self.counts_by_group.get(group).is_none_or(|count| *count < page_size);
        let low = self.cursors.extract_if(|group, _| is_low(group)).take(MAX_PARTITIONS / page_size);
        let cursors: Vec<_> = low.map(|(group, tenant)| ScanCursor { group, tenant }).collect();
        (!cursors.is_empty()).then_some(PageRequest { cursors, page_size })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_partition(kind: &str, tenant: usize) -> Partition {
        Partition { queue: "q".into(), kind: kind.into(), priority: 0, tenant: tenant.to_string().into() }
    }

    #[test]
    fn a_full_host_still_tracks_new_arrivals_and_other_groups() {
        let mut overflow = Overflow::default();
        let added = (0..600_000).filter(|tenant| overflow.try_add(&create_partition("big", *tenant), Discovery::Bulk));
        assert_eq!(added.count(), MAX_PARTITIONS);
        assert!(overflow.try_add(&create_partition("big", 700_000), Discovery::Arrival));
        assert!(overflow.try_add(&create_partition("small", 0), Discovery::Bulk));
        assert!(
            overflow.is_overflowing(&create_partition("big", 0))
                && !overflow.is_overflowing(&create_partition("small", 0))
        );

        assert!(overflow.take_page_request().is_none());
        (0..10_000).for_each(|tenant| overflow.remove(&create_partition("big", tenant)));
        assert_eq!(&*overflow.take_page_request().unwrap().cursors[0].tenant, MAX_PARTITIONS.to_string());
    }
}
