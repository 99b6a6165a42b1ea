//! Puts conditions into words.

use crate::{
    clause::Clause,
    condition::Condition,
    grid::{Coordinate, Grid},
    telling_flags::FlagSets,
};

/// One for each group.
pub(super) fn conditions(grid: &Grid, conditions: &[Condition]) -> Vec<String> {
    let sets = FlagSets::new(&grid.flags);
    let clause = |clause: &Clause| {
        let term = |it: Coordinate| term(grid, &sets, it, &clause.values[it as usize]);
        let terms: Vec<_> = Coordinate::each(clause.mask).map(term).collect();
        if terms.is_empty() { "every cell".to_owned() } else { terms.join(", ") }
    };
    let nameless = conditions.iter().filter(|it| it.clauses.is_empty()).count();
    let words = |(condition, points): (&Condition, &Vec<_>)| {
        if !condition.clauses.is_empty() {
            return Vec::from_iter(condition.clauses.iter().map(clause)).join("; or ");
        }
        let first = clause(&Clause::around(grid.varying(), points.first()));
        match points.len() {
            _ if nameless == 1 => "all other cells".to_owned(),
            1 => first,
            _ => format!("scattered cells, such as {first}"),
        }
    };
    conditions.iter().zip(&grid.groups).map(words).collect()
}

/// `chosen` are values of the coordinate, in rising order.
fn term(grid: &Grid, sets: &FlagSets, coordinate: Coordinate, chosen: &[u32]) -> String {
    let names = &grid.values[coordinate as usize];
    let name = |value: u32| &names[value as usize];
    let listed = |noun: &str| {
        if chosen.len() > 2 && names.len() < 2 * chosen.len() {
            let others = (0..names.len() as u32).filter(|it| chosen.binary_search(it).is_err());
            format!("any {noun} but {}", either(&Vec::from_iter(others.map(name))))
        } else {
            format!("{noun} {}", either(&Vec::from_iter(chosen.iter().copied().map(name))))
        }
    };
    match coordinate {
        Coordinate::Capability => format!("compute capability {}", spans(names, chosen, true)),
        Coordinate::Toolkit => format!("toolkit {}", spans(names, chosen, false)),
        Coordinate::Target => listed("target"),
        Coordinate::Flags => match sets.telling(chosen) {
            Some((word, flags)) => format!("{word} {}", either(&flags)),
            None => listed("flag set"),
        },
        Coordinate::HostCompiler => listed("host compiler"),
        Coordinate::Environment => listed("environment"),
        Coordinate::Driver => listed("driver"),
        Coordinate::Model => listed("model"),
        Coordinate::Device => listed("device"),
    }
}

/// Ordered values as ranges: `11.8 or 12.6 to 13.0`, and with `open_ended`, `8.0 and above`.
fn spans(names: &[String], chosen: &[u32], open_ended: bool) -> String {
    let span = |run: &[u32]| {
        let (start, end) = (run[0] as usize, run[0] as usize + run.len());
        let (first, last) = (&names[start], &names[end - 1]);
        match run {
            [_] => first.clone(),
            _ if open_ended && end == names.len() => format!("{first} and above"),
            _ if open_ended && start == 0 => format!("{last} and below"),
            _ => format!("{first} to {last}"),
        }
    };
    either(&Vec::from_iter(chosen.chunk_by(|a, b| a + 1 == *b).map(span)))
}

fn either(words: &[impl AsRef<str>]) -> String {
    words.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" or ")
}
