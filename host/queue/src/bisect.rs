//! Halves a batch that Postgres has rejected, to isolate its invalid rows.

/// The parts of a batch that remain to be sent, in order.
pub struct Bisection<'a, T> {
    parts: Vec<(usize, &'a mut [T])>,
}

impl<'a, T> Bisection<'a, T> {
    pub fn new(batch: &'a mut [T]) -> Self {
        Self { parts: vec![(0, batch)] }
    }

    /// The next part, and its offset in the batch.
    pub fn pop(&mut self) -> Option<(usize, &'a mut [T])> {
        self.parts.pop()
    }

    /// Makes `part` the next part.
    pub fn push(&mut self, offset: usize, part: &'a mut [T]) {
        self.parts.push((offset, part));
    }

    /// Makes the halves of `part` the next two parts.
    pub fn split(&mut self, offset: usize, part: &'a mut [T]) {
        let (first, second) = part.split_at_mut(part.len() / 2);
        self.parts.extend([(offset + first.len(), second), (offset, first)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn isolates_invalid_rows_and_keeps_the_order() {
        let mut rows: Vec<usize> = (0..1000).collect();
        let (mut bisection, mut accepted, mut rejected) = (Bisection::new(&mut rows), Vec::new(), Vec::new());
        while let Some((offset, part)) = bisection.pop() {
            match part.len() {
                _ if !part.contains(&7) && !part.contains(&999) => accepted.extend_from_slice(part),
                1 => rejected.push(offset),
                _ => bisection.split(offset, part),
            }
        }
        assert_eq!(rejected, [7, 999]);
        assert!(accepted.is_sorted() && accepted.len() == 998);
    }
}
