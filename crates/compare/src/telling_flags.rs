//! Finds the flags that tell some flag sets from the others.

use std::{
    cell::Cell,
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use archsweep_nvcc_flags::Flags;

/// For any number of flag sets, and for each. Past it, sets go by their names or their own flags.
const MOST_VISITS: (usize, usize) = (1_000_000, 256);

/// Flag sets and their flags, each known by its place.
pub(super) struct FlagSets {
    sets: Vec<Vec<usize>>,
    flags: Vec<Flag>,
    /// How many sets the searches have looked at.
    visits: Cell<usize>,
}

struct Flag {
    /// With its separate value, as in `-Xptxas -O0`.
    written: String,
    /// The sets that have it, in rising order.
    sets: Vec<u32>,
    /// Equal in flags that always come together.
    company: usize,
}

impl FlagSets {
    pub fn new(words: &[Vec<String>]) -> Self {
        let (mut places, mut flags, mut sets) = (HashMap::new(), Vec::new(), Vec::new());
        for (set, words) in (0..).zip(words) {
            let mut own = Vec::new();
            for written in Flags::parse(words).0.iter().map(|it| it.written()) {
                let place = *places.entry(written).or_insert_with_key(|written| {
                    flags.push(Flag { written: written.clone(), sets: Vec::new(), company: 0 });
                    flags.len() - 1
                });
                if flags[place].sets.last() != Some(&set) {
                    flags[place].sets.push(set);
                }
                own.push(place);
            }
            sets.push(own);
        }
        let mut companies = HashMap::new();
        for (place, flag) in flags.iter_mut().enumerate() {
            flag.company = *companies.entry(flag.sets.clone()).or_insert(place);
        }
        Self { sets, flags, visits: Cell::new(0) }
    }

    /// `with` or `without`, and the flags that pick out the `chosen` sets, which are in rising
    /// order. `None` if the sets' names are shorter.
    pub fn telling(&self, chosen: &[u32]) -> Option<(&'static str, Vec<String>)> {
        let mut in_chosen = HashMap::<usize, HashSet<u32>>::new();
        for &set in chosen {
            for &flag in &self.sets[set as usize] {
                in_chosen.entry(flag).or_default().insert(set);
            }
        }
        let is_only_theirs = |flag| in_chosen[&flag].len() == self.flags[flag].sets.len();
        let with = self.cover((chosen.iter().copied(), chosen.len()), is_only_theirs, chosen.len());

        let most = match &with {
            _ if self.visits.get() > MOST_VISITS.0 + MOST_VISITS.1 * self.sets.len() => 0,
            Some(with) => with.len() - 1,
            None => chosen.len(),
        };
        let others = (0..self.sets.len() as u32).filter(|it| chosen.binary_search(it).is_err());
        let others = (others, self.sets.len() - chosen.len());
        let without = self.cover(others, |flag| !in_chosen.contains_key(&flag), most);
        without.map(|it| ("without", it)).or(with.map(|it| ("with", it)))
    }

    /// At most so many flags, of which each of the `count` sets has some. Only they have their own.
    fn cover(
        &self,
        (mut sets, mut count): (impl Iterator<Item = u32>, usize),
        is_own: impl Fn(usize) -> bool,
        most: usize,
    ) -> Option<Vec<String>> {
        let visit = |sets: usize| self.visits.set(self.visits.get() + sets);
        let (mut covered, mut telling) = (HashSet::<u32>::new(), Vec::new());
        while telling.len() < most {
            let set = &self.sets[sets.find(|it| !covered.contains(it))? as usize];
            let gain = |flag: &Flag| match covered.is_empty() {
                true => flag.sets.len(),
                false => flag
                    .sets
                    .iter()
                    .inspect(|_| visit(1))
                    .filter(|it| !covered.contains(*it))
                    .count(),
            };
            let own = set.iter().filter(|&&it| is_own(it)).map(|&it| &self.flags[it]);
            let (flag, gain) = own.map(|it| (it, gain(it))).min_by_key(|it| Reverse(it.1))?;
            // Of flags that always come together, any one may be the one that matters.
            let company =
                set.iter().map(|&it| &self.flags[it]).filter(|it| it.company == flag.company);
            telling.push(Vec::from_iter(company.map(|it| &*it.written)).join(" "));
            visit(1);
            count -= gain;
            if count == 0 {
                return Some(telling);
            }
            if telling.len() < most {
                visit(flag.sets.len());
                covered.extend(&flag.sets);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sets(texts: impl Iterator<Item = String>) -> FlagSets {
        let words = |text: String| text.split_whitespace().map(str::to_owned).collect();
        FlagSets::new(&Vec::from_iter(texts.map(words)))
    }

    #[test]
    fn the_shorter_side_is_named_and_flags_that_come_together_stay_together() {
        let texts = ["", "-G", "-G -DA", "-DB -Xptxas -O0", "-DB -G -Xptxas -O0"];
        let sets = sets(texts.into_iter().map(str::to_owned));
        let told = |chosen: &[u32]| sets.telling(chosen).map(|it| format!("{} {:?}", it.0, it.1));
        assert_eq!(told(&[1, 2, 4]).unwrap(), r#"with ["-G"]"#);
        assert_eq!(told(&[0, 3]).unwrap(), r#"without ["-G"]"#);
        assert_eq!(told(&[2, 3, 4]).unwrap(), r#"with ["-DA", "-DB -Xptxas -O0"]"#);
        assert_eq!([told(&[0]), told(&[1])], [None, None]);
    }

    #[test]
    fn telling_each_of_ten_times_the_sets_takes_ten_times_the_visits() {
        let shapes: [fn(u32) -> String; 3] = [
            |set| format!("-DN={set}"),
            |set| format!("-DN={set} -DHALF={} -G", set % 2),
            |set| {
                String::from_iter(
                    (0..10).filter(|bit| set >> bit & 1 == 1).map(|bit| format!("-DB{bit} ")),
                )
            },
        ];
        for shape in shapes {
            let [few, many] = [60, 600].map(|count| {
                let sets = sets((0..count).map(shape));
                (0..count).for_each(|set| drop(sets.telling(&[set])));
                sets.visits.get()
            });
            assert!(many <= 11 * few, "{few} visits became {many}");
        }
    }
}
