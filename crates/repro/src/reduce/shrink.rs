//! Proposes smaller launches, plainer inputs and fewer files. Every step makes something smaller.

use std::{collections::BTreeSet, sync::Arc};

use archsweep_model::{Buffer, Init};

use super::candidate::{Candidate, parts};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Step {
    /// Stops comparing a buffer, so that the code that writes it can go.
    Ignore(usize),
    /// Halves the numbers that equal `size`, the buffers of a multiple or one more, and `threads`.
    /// With `all`, every other buffer and every number that is a buffer's length too.
    Problem {
        size: u64,
        all: bool,
        threads: Option<usize>,
        half: Half,
    },
    /// An index into the grid's dimensions followed by the block's.
    Threads(usize),
    Number(usize),
    Buffer(usize),
    Shared,
    /// Makes an input all zeros.
    Clear(usize),
    Remove(String),
}

/// The part of the inputs that stays.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Half {
    First,
    Second,
}

/// Larger numbers are seeds, masks or negative, and halving those simplifies nothing.
const GREATEST_SIZE: u64 = i32::MAX as u64;

/// The boldest come first. `compared` names the outputs that show the problem.
pub(super) fn steps(candidate: &Candidate, compared: &[String]) -> Vec<Step> {
    let mut launch = (*candidate.kernel.launch).clone();
    let buffers = Vec::from_iter(launch.regions.iter().map(|it| (it.name.clone(), it.buffer)));
    let arguments = &buffers[..launch.allocations().len()];
    let dimensions = launch.grid.into_iter().chain(launch.block).enumerate();
    let dimensions = Vec::from_iter(dimensions.filter(|it| it.1 > 1).map(|it| it.0));
    let numbers = Vec::from_iter(parts(&mut launch).1.into_iter().map(|it| *it));
    let is_size = |it: &u64| (2..=GREATEST_SIZE).contains(it);

    let mut steps = Vec::new();
    let outputs = buffers.iter().enumerate().filter(|(_, it)| it.1.output.is_some());
    if outputs.clone().count() > 1 {
        let showing = outputs.clone().filter(|(_, it)| compared.contains(&it.0)).count();
        let spare = outputs.filter(|(_, it)| showing != 1 || !compared.contains(&it.0));
        steps.extend(spare.map(|it| Step::Ignore(it.0)));
    }
    let sizes = arguments.iter().map(|it| it.1.count).chain(numbers.iter().copied());
    let sizes = BTreeSet::from_iter(sizes.filter(is_size));
    let is_length = |size: u64| arguments.iter().any(|it| it.1.count % size == 0);
    let sizes = Vec::from_iter(sizes.into_iter().rev().filter(|&it| is_length(it)));
    for (rank, &size) in sizes.iter().enumerate() {
        for all in [false, true].into_iter().filter(|&all| !all || (rank == 0 && sizes.len() > 1)) {
            for threads in dimensions.iter().copied().take(2).map(Some).chain([None]) {
                steps.extend([Half::First, Half::Second].map(|half| Step::Problem {
                    size,
                    all,
                    threads,
                    half,
                }));
            }
        }
    }
    steps.extend(dimensions.into_iter().map(Step::Threads));
    steps
        .extend(numbers.iter().enumerate().filter(|it| is_size(it.1)).map(|it| Step::Number(it.0)));
    steps.extend(
        arguments.iter().enumerate().filter(|(_, it)| it.1.count > 1).map(|it| Step::Buffer(it.0)),
    );
    steps.extend((launch.shared_bytes > 0).then_some(Step::Shared));
    let has_data = |it: &Buffer| matches!(it.init, Init::Blob(_) | Init::Random(_));
    steps.extend(
        buffers.iter().enumerate().filter(|(_, it)| has_data(&it.1)).map(|it| Step::Clear(it.0)),
    );
    let files = &candidate.kernel.sources.files;
    steps.extend(files.keys().filter(|_| files.len() > 1).cloned().map(Step::Remove));
    steps
}

impl Step {
    pub fn apply(&self, original: &Candidate) -> Candidate {
        let mut candidate = original.clone();
        let mut launch = (*candidate.kernel.launch).clone();
        if let Self::Threads(at) | Self::Problem { threads: Some(at), .. } = *self {
            let dimension = if at < 3 { &mut launch.grid[at] } else { &mut launch.block[at - 3] };
            *dimension = dimension.div_ceil(2);
        }
        let symbols = launch.variables().len();
        let (mut buffers, mut numbers) = parts(&mut launch);
        match *self {
            Self::Ignore(at) => {
                buffers[at].output = None;
                if buffers[at].init == Init::Poison {
                    buffers[at].init = Init::Fill(0);
                }
            }
            Self::Problem { size, all, half, .. } => {
                buffers.truncate(buffers.len() - symbols);
                let is_length = |number: u64| buffers.iter().any(|it| it.count == number);
                for number in
                    numbers.into_iter().filter(|it| **it == size || (all && is_length(**it)))
                {
                    *number = number.div_ceil(2);
                }
                for buffer in buffers {
                    let count = match buffer.count {
                        count if count % size == 0 => count / size * size.div_ceil(2),
                        count if count == size + 1 => size.div_ceil(2) + 1,
                        count if all => count.div_ceil(2),
                        _ => continue,
                    };
                    cut(&mut candidate, buffer, count, half);
                }
            }
            Self::Threads(_) => {}
            Self::Number(at) => *numbers[at] = numbers[at].div_ceil(2),
            Self::Buffer(at) => {
                let count = buffers[at].count.div_ceil(2);
                cut(&mut candidate, buffers[at], count, Half::First);
            }
            Self::Clear(at) => buffers[at].init = Init::Fill(0),
            Self::Shared => launch.shared_bytes /= 2,
            Self::Remove(ref path) => {
                let sources = Arc::make_mut(&mut candidate.kernel.sources);
                sources.files.remove(path);
                let workdir = &sources.workdir;
                sources.units.retain(|unit| resolved(workdir, unit) != *path);
            }
        }
        candidate.kernel.launch = Arc::new(launch);
        candidate.pruned()
    }
}

fn cut(candidate: &mut Candidate, buffer: &mut Buffer, count: u64, half: Half) {
    let first = if half == Half::First { 0 } else { buffer.count - count };
    let size = buffer.element.size();
    let (start, length) = (first as usize * size, count as usize * size);
    match buffer.init {
        Init::Blob(digest) => {
            let bytes = Arc::clone(&candidate.blobs[&digest]);
            buffer.init = Init::Blob(candidate.add(&bytes[start..][..length]));
        }
        Init::Random(random) if first > 0 => {
            let mut bytes = vec![0; length];
            random.fill(buffer.element, first, &mut bytes);
            buffer.init = Init::Blob(candidate.add(&bytes));
        }
        Init::Random(_) | Init::Fill(_) | Init::Poison => {}
    }
    buffer.count = count;
}

/// A unit's path within the tree.
fn resolved(workdir: &str, unit: &str) -> String {
    let mut parts = Vec::new();
    for part in workdir.split('/').chain(unit.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
