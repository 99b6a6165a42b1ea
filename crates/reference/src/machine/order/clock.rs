//! Vector clocks that share their structure, so that passing one along a chain of a million
//! threads costs each of them a few nodes and not a copy.

use std::{cell::Cell, rc::Rc};

/// Joining so many forks takes about as long as an instruction of a warp.
const FORKS_AS_WORK: u64 = 4;
/// No key of a thread, a warp, a block or a cluster.
const SUMMARY: u64 = u64::MAX;

thread_local! {
    static FORKS_JOINED: Cell<u64> = const { Cell::new(0) };
}

/// The work of this thread's joins since it last asked. Large clocks that share little are slow to
/// join, and a bound on work must bound that time too.
#[inline]
pub fn take_join_work() -> u64 {
    FORKS_JOINED.take() / FORKS_AS_WORK
}

/// A map from keys to times, as a binary trie over the keys' hashes.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

enum Node {
    /// Only that of `SUMMARY` can have a clock `within`.
    Leaf {
        hash: u64,
        time: u32,
        within: Clock,
    },
    Fork {
        sides: [Clock; 2],
        entries: usize,
    },
}

/// One to one, since the factor is odd.
fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn side(hash: u64, depth: u32) -> usize {
    (hash << depth >> 63) as usize
}

impl Clock {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn entries(&self) -> usize {
        match self.0.as_deref() {
            None => 0,
            Some(Node::Leaf { .. }) => 1,
            Some(Node::Fork { entries, .. }) => *entries,
        }
    }

    /// Zero for a key that it does not have.
    pub fn get(&self, key: u64) -> u32 {
        self.leaf(key).map_or(0, |it| it.0)
    }

    #[inline]
    fn leaf(&self, key: u64) -> Option<(u32, &Self)> {
        let (wanted, mut clock, mut depth) = (hash(key), self, 0);
        loop {
            match clock.0.as_deref()? {
                Node::Fork { sides, .. } => clock = &sides[side(wanted, depth)],
                Node::Leaf { hash, time, within } => {
                    return (*hash == wanted).then_some((*time, within));
                }
            }
            depth += 1;
        }
    }

    fn single(key: u64, time: u32, within: Self) -> Self {
        Self(Some(Rc::new(Node::Leaf { hash: hash(key), time, within })))
    }

    pub fn advance(&mut self, key: u64, time: u32) {
        if time > self.get(key) {
            self.join(&Self::single(key, time, Self::default()));
        }
    }

    /// All of this clock as one entry, which is as quick to join as any. It displaces a summary with
    /// a lower number, so it must cover that one.
    pub fn summarise(&mut self, number: u32) -> Self {
        // Else each summary would keep the one before it alive.
        self.advance(SUMMARY, number);
        Self::single(SUMMARY, number, self.clone())
    }

    /// The clock that was last summarised, of those that were joined to this one.
    pub fn summary(&self) -> Option<&Self> {
        self.leaf(SUMMARY).map(|it| it.1)
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() && !self.is(other) {
            *self = self.joined(other, 0);
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Gives back one of the two wherever it can, which keeps later joins short.
    fn joined(&self, other: &Self, depth: u32) -> Self {
        match (self.0.as_deref(), other.0.as_deref()) {
            (None, _) => return other.clone(),
            (_, None) => return self.clone(),
            _ if self.is(other) => return self.clone(),
            (
                Some(Node::Leaf { hash, time, .. }),
                Some(Node::Leaf { hash: same, time: rival, .. }),
            ) if hash == same => {
                return if time >= rival { self.clone() } else { other.clone() };
            }
            _ => {}
        }
        FORKS_JOINED.set(FORKS_JOINED.get() + 1);
        let (own, others) = (self.sides(depth), other.sides(depth));
        let sides = [0, 1].map(|side| own[side].joined(&others[side], depth + 1));
        for (whole, parts) in [(self, &own), (other, &others)] {
            if sides[0].is(&parts[0]) && sides[1].is(&parts[1]) {
                return whole.clone();
            }
        }
        let entries = sides[0].entries() + sides[1].entries();
        Self(Some(Rc::new(Node::Fork { sides, entries })))
    }

    fn sides(&self, depth: u32) -> [Self; 2] {
        let mut split = [Self(None), Self(None)];
        match self.0.as_deref() {
            Some(Node::Fork { sides, .. }) => split.clone_from(sides),
            Some(Node::Leaf { hash, .. }) => split[side(*hash, depth)] = self.clone(),
            None => {}
        }
        split
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_plain_vectors() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut clocks = vec![(Clock::default(), [0; 200]); 8];
        for _ in 0..3000 {
            let (other, other_times) = clocks[random.usize(..8)].clone();
            let (clock, times) = &mut clocks[random.usize(..8)];
            if random.u8(..4) == 0 {
                clock.join(&other);
                times.iter_mut().zip(other_times).for_each(|(own, it)| *own = it.max(*own));
            } else {
                let (key, time) = (random.usize(..200), random.u32(..1000));
                clock.advance(key as u64, time);
                times[key] = time.max(times[key]);
            }
            assert!((0..200).all(|key| clock.get(key as u64) == times[key]));
            assert_eq!(clock.entries(), times.iter().filter(|&&it| it != 0).count());
        }
    }
}
