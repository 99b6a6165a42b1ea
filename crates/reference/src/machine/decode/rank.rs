//! Orders a function's instructions so that each comes after all that lead to it, and a loop's body
//! before its exits. Lanes that run in that order meet again wherever their ways join.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::machine::{code::Instruction, flow::successors};

/// Loops that nest deeper than this on average are ordered as they are written.
const DEEPEST_LOOPS: usize = 16;

/// `code` is one function, and begins at the instruction `start`.
pub fn assign(code: &mut [Instruction], start: usize) {
    let mut forward = Vec::from_iter((0..code.len()).map(|at| successors(code, start, at)));
    let loops = cut_loops(&mut forward);
    let mut before = vec![Vec::new(); code.len()];
    for (from, targets) in forward.iter().enumerate() {
        targets.iter().for_each(|&to| before[to].push(from));
    }
    let depths = depths(&before, &loops);
    let mut unmet = Vec::from_iter(before.iter().map(Vec::len));
    let entry = |at: usize| (depths[at], Reverse(at));
    let mut ready = BinaryHeap::from_iter((0..code.len()).filter(|&at| unmet[at] == 0).map(entry));
    for rank in start as u32.. {
        let Some((_, Reverse(at))) = ready.pop() else { break };
        code[at].rank = rank;
        for &next in &forward[at] {
            unmet[next] -= 1;
            ready.extend((unmet[next] == 0).then(|| entry(next)));
        }
    }
}

/// Removes the edges that close a loop, and those of dead code. Returns each loop's head and end.
fn cut_loops(edges: &mut [Vec<usize>]) -> Vec<(usize, usize)> {
    let mut unvisited = Vec::from_iter(edges.iter_mut().map(|it| Some(std::mem::take(it))));
    let (mut is_open, mut loops) = (vec![false; edges.len()], Vec::new());
    let mut stack = vec![(0, unvisited[0].take().unwrap_or_default())];
    while let Some((from, targets)) = stack.last_mut() {
        is_open[*from] = !targets.is_empty();
        match targets.pop() {
            Some(to) if is_open[to] => loops.push((to, *from)),
            Some(to) => {
                edges[*from].push(to);
                stack.extend(unvisited[to].take().map(|targets| (to, targets)));
            }
            None => drop(stack.pop()),
        }
    }
    loops.sort_unstable();
    loops
}

/// How many loops each instruction is in.
fn depths(before: &[Vec<usize>], loops: &[(usize, usize)]) -> Vec<u32> {
    let (mut depths, mut last_head) = (vec![0; before.len()], vec![usize::MAX; before.len()]);
    let mut budget = DEEPEST_LOOPS * before.len();
    for &(head, end) in loops {
        let mut stack = vec![end];
        while let Some(at) = stack.pop().filter(|_| budget > 0) {
            if std::mem::replace(&mut last_head[at], head) != head {
                depths[at] += 1;
                budget = budget.saturating_sub(before[at].len() + 1);
                stack.extend(before[at].iter().filter(|_| at != head));
            }
        }
    }
    depths
}
