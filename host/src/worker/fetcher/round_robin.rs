//! Round-robin scheduling that favors new members.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// Enough for a new member with a few jobs to finish them, and so rejoin as a new member.
pub const NEW_MEMBER_TURNS: usize = 8;
/// Beyond this, only small members count as new, so that many large ones delay none of them.
const MAX_NEW_MEMBERS: usize = 16;

/// New members get every other turn, so they neither wait for a full round nor starve the rest.
pub struct RoundRobin<K, V> {
    members: HashMap<K, Member<V>>,
    /// The new members, then the others. The entries of removed members are skipped when they are popped.
    queues: [VecDeque<(K, u64)>; 2],
    declined: Vec<(K, u64)>,
    plan_id: u64,
    last_generation: u64,
    turn_count: usize,
}

struct Member<V> {
    value: V,
    generation: u64,
    turn_count: usize,
}

impl<K, V> Default for RoundRobin<K, V> {
    fn default() -> Self {
        Self {
            members: HashMap::new(),
            queues: Default::default(),
            declined: Vec::new(),
            plan_id: 0,
            last_generation: 0,
            turn_count: 0,
        }
    }
}

impl<K: Clone + Eq + Hash, V> RoundRobin<K, V> {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.members.get_mut(key).map(|member| &mut member.value)
    }

    pub fn get_or_insert(&mut self, key: &K, is_small: bool, value: impl FnOnce() -> V) -> &mut V {
        let member = self.members.entry(key.clone()).or_insert_with(|| {
            self.last_generation += 1;
            let is_new = is_small || self.queues[0].len() < MAX_NEW_MEMBERS;
            self.queues[usize::from(!is_new)].push_back((key.clone(), self.last_generation));
            Member { value: value(), generation: self.last_generation, turn_count: 0 }
        });
        &mut member.value
    }

    pub fn mark_as_new(&mut self, key: &K) {
        if let Some(member) = self.members.remove(key) {
            self.get_or_insert(key, true, || member.value);
        }
    }

    pub fn remove(&mut self, key: &K) {
        self.members.remove(key);
        if self.queues[0].len() + self.queues[1].len() > 2 * self.members.len() + 16 {
            for queue in &mut self.queues {
                queue.retain(|(key, generation)| {
                    self.members.get(key).is_some_and(|member| member.generation == *generation)
                });
            }
        }
    }

    /// Offers a turn to one member after another until one takes it. Returns false if none does. A member
    /// that declines gets no other offer for the same `plan_id`.
    pub fn offer_turn(&mut self, plan_id: u64, mut take_turn: impl FnMut(&mut V) -> bool) -> bool {
        if std::mem::replace(&mut self.plan_id, plan_id) != plan_id {
            self.queues[1].extend(self.declined.drain(..));
        }
        self.turn_count += 1;
        for queue in [self.turn_count % 2, 1 - self.turn_count % 2] {
            while let Some((key, generation)) = self.queues[queue].pop_front() {
                let Some(member) = self.members.get_mut(&key).filter(|member| member.generation == generation) else {
                    continue;
                };
                if take_turn(&mut member.value) {
                    member.turn_count += 1;
                    let stays_new = queue == 0 && member.turn_count < NEW_MEMBER_TURNS;
                    self.queues[usize::from(!stays_new)].push_back((key, generation));
                    return true;
                }
                self.declined.push((key, generation));
            }
        }
        false
    }
}
