//! Sees into graphs, by keeping a copy of each and doing its nodes one by one in its place.

use std::collections::{HashMap, HashSet};

use crate::{
    driver::{Given, Result, cuda},
    launch::{CLUSTER, COOPERATIVE, Launch},
    messages::Task,
    recorder::Recorder,
};

// Types of node.
const KERNEL: u32 = 0;
const COPY: u32 = 1;
const FILL: u32 = 2;
const HOST: u32 = 3;
const CHILD: u32 = 4;
const EMPTY: u32 = 5;
const WAIT: u32 = 6;
const SIGNAL: u32 = 7;

/// Room for the parameters of any of them.
type Parameters = [u64; 32];

/// A change to one node of an executable graph.
#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    Kernel,
    Copy,
    Fill,
    Child,
    /// Its parameters start with the node's type.
    Any,
}

#[derive(Default)]
pub struct Graphs(HashMap<u64, Copied>);

#[derive(Default)]
struct Copied {
    graph: u64,
    /// Copies of the graphs that have taken the place of child nodes' own.
    children: HashMap<u64, u64>,
    /// The graph, and all that lie within it.
    within: Vec<u64>,
    /// Each node with its type, in an order that keeps to the edges.
    nodes: Vec<(u64, u32)>,
}

impl Graphs {
    /// A graph that cannot be copied or followed is launched as it is.
    pub fn keep(&mut self, executable: u64, original: u64) {
        let mut copied = Copied::default();
        self.forget(executable);
        if cuda!(cuGraphClone(&raw mut copied.graph, original)).is_ok() {
            let ordered = copied.order();
            self.0.insert(executable, copied);
            ordered.unwrap_or_else(|_| self.forget(executable));
        }
    }

    pub fn update(&mut self, executable: u64, update: Update, original: u64, given: Given) {
        if self.0.get_mut(&executable).is_some_and(|it| it.update(update, original, given).is_err())
        {
            self.forget(executable);
        }
    }

    pub fn forget(&mut self, executable: u64) {
        if let Some(Copied { graph, children, .. }) = self.0.remove(&executable) {
            children.into_values().chain([graph]).for_each(|it| drop(cuda!(cuGraphDestroy(it))));
        }
    }
}

impl Copied {
    fn update(&mut self, update: Update, original: u64, given: Given) -> Result<()> {
        let mut node = 0_u64;
        let mut graphs = self.within.iter();
        if !graphs.any(|it| cuda!(cuGraphNodeFindInClone(&raw mut node, original, *it)).is_ok()) {
            return Err("a node has no copy".to_owned());
        }
        match update {
            // The second version has more fields, which count only where it names no function.
            Update::Kernel if given.word(0) == 0 => {
                cuda!(cuGraphKernelNodeSetParams_v2(node, given.0))
            }
            Update::Kernel => cuda!(cuGraphKernelNodeSetParams(node, given.0)),
            Update::Copy => cuda!(cuGraphMemcpyNodeSetParams(node, given.0)),
            Update::Fill => cuda!(cuGraphMemsetNodeSetParams(node, given.0)),
            Update::Child => self.replace_child(node, given.0),
            Update::Any if given.number::<4>(0) as u32 == CHILD => {
                self.replace_child(node, given.word(2))
            }
            Update::Any => cuda!(cuGraphNodeSetParams(node, given.0)),
        }
    }

    fn replace_child(&mut self, node: u64, original: u64) -> Result<()> {
        let mut child = 0_u64;
        cuda!(cuGraphClone(&raw mut child, original))?;
        if let Some(earlier) = self.children.insert(node, child) {
            cuda!(cuGraphDestroy(earlier))?;
        }
        self.order()
    }

    fn order(&mut self) -> Result<()> {
        (self.within, self.nodes) = <_>::default();
        self.add_in_order(self.graph)
    }

    fn add_in_order(&mut self, graph: u64) -> Result<()> {
        let mut open = listed(|to, count| cuda!(cuGraphGetNodes(graph, to, count)))?;
        let mut done = HashSet::new();
        self.within.push(graph);
        open.reverse();
        while let Some(node) = open.pop() {
            if done.contains(&node) {
                continue;
            }
            let mut before = dependencies(node)?;
            before.retain(|it| !done.contains(it));
            if !before.is_empty() {
                open.push(node);
                open.extend(before);
                continue;
            }
            done.insert(node);
            let (mut kind, mut child) = (0_u32, 0_u64);
            cuda!(cuGraphNodeGetType(node, &raw mut kind))?;
            match kind {
                KERNEL | COPY | FILL | HOST | WAIT | SIGNAL => self.nodes.push((node, kind)),
                CHILD => {
                    cuda!(cuGraphChildGraphNodeGetGraph(node, &raw mut child))?;
                    self.add_in_order(self.children.get(&node).copied().unwrap_or(child))?;
                }
                EMPTY => {}
                _ => return Err("a node is of another type".to_owned()),
            }
        }
        Ok(())
    }
}

/// Asks first how many there are, and then for them.
fn listed(ask: impl Fn(*mut u64, *mut usize) -> Result<()>) -> Result<Vec<u64>> {
    let mut count = 0;
    ask(std::ptr::null_mut(), &raw mut count)?;
    let mut all = vec![0; count];
    if count > 0 {
        ask(all.as_mut_ptr(), &raw mut count)?;
    }
    Ok(all)
}

/// An edge that lets a kernel start early is told only to a caller that takes its data. Waiting
/// for that kernel's end is one of the orders that it allows.
fn dependencies(node: u64) -> Result<Vec<u64>> {
    listed(|to, count| {
        let mut edges = vec![0_u64; Given(count as u64).word(0) as usize];
        let edges = if to.is_null() { to } else { edges.as_mut_ptr() };
        cuda!(cuGraphNodeGetDependencies_v2(node, to, edges, count))
            .or_else(|_| cuda!(cuGraphNodeGetDependencies(node, to, count)))
    })
}

impl Recorder {
    /// `None` for a graph that must be launched whole.
    pub fn nodes_of(&self, executable: u64) -> Option<Vec<(u64, u32)>> {
        let copied = self.graphs.0.get(&executable);
        copied
            .filter(|_| self.captures == 0 && self.task != Task::Serialise)
            .map(|it| it.nodes.clone())
    }

    /// Sets `code`, since the graph itself must not be launched any more.
    pub fn launch_nodes(
        &mut self,
        nodes: Vec<(u64, u32)>,
        stream: u64,
        code: &mut Option<u32>,
    ) -> Result<()> {
        *code = Some(0);
        // The program's work goes on to its end, also after the record has failed.
        let mut recorded = Ok(());
        for (node, kind) in nodes {
            let is_done = match kind {
                KERNEL => self.kernel_node(node, stream, &mut recorded),
                _ => {
                    self.memory.written(None);
                    self.before_transfer();
                    other_node(node, kind, stream)
                }
            };
            if is_done.is_err() {
                const LAUNCH_FAILED: u32 = 719;
                *code = Some(LAUNCH_FAILED);
                return is_done;
            }
        }
        recorded
    }

    fn kernel_node(&mut self, node: u64, stream: u64, recorded: &mut Result<()>) -> Result<()> {
        let mut words = Parameters::default();
        cuda!(cuGraphKernelNodeGetParams_v2(node, words.as_mut_ptr()))
            .or_else(|_| cuda!(cuGraphKernelNodeGetParams(node, words.as_mut_ptr())))?;
        let shape = std::array::from_fn(|at| (words[1 + at / 2] >> (32 * (at % 2))) as u32);
        let function = if words[0] == 0 { words[7] } else { words[0] };
        let mut launch = Launch {
            shape,
            parameters: Given(words[5]),
            extra: Given(if words[5] == 0 { words[6] } else { 0 }),
            ..Launch::bare(function, stream)
        };
        let mut attributes = [COOPERATIVE, CLUSTER].map(|id| [id, 0, 0, 0, 0, 0, 0, 0, 0]);
        for [id, value @ ..] in &mut attributes {
            let _ = cuda!(cuGraphKernelNodeGetAttribute(node, *id, value.as_mut_ptr()));
            launch.set(*id, Given(value.as_ptr() as u64));
        }
        let is_set = [launch.is_cooperative, launch.cluster.iter().any(|&it| it > 1)];
        launch.cluster = if is_set[1] { launch.cluster } else { [0; 3] };
        let set =
            Vec::from_iter(attributes.into_iter().zip(is_set).filter(|it| it.1).map(|it| it.0));
        let ([gx, gy, gz, bx, by, bz, shared], given, extra) = (shape, words[5], launch.extra.0);
        let config = [
            words[1],
            words[2],
            words[3],
            shared.into(),
            stream,
            set.as_ptr() as u64,
            set.len() as u64,
        ];
        let make = || match set.is_empty() {
            true => cuda!(cuLaunchKernel(
                function, gx, gy, gz, bx, by, bz, shared, stream, given, extra
            )),
            false => cuda!(cuLaunchKernelEx(config.as_ptr(), function, given, extra)),
        };
        let mut made = None;
        if recorded.is_ok() {
            *recorded = self.launch(&launch, &mut || made.insert(make()).is_ok());
        }
        made.unwrap_or_else(make)
    }
}

fn other_node(node: u64, kind: u32, stream: u64) -> Result<()> {
    let mut words = Parameters::default();
    match kind {
        COPY => {
            cuda!(cuGraphMemcpyNodeGetParams(node, words.as_mut_ptr()))?;
            cuda!(cuMemcpy3DAsync_v2(words.as_ptr(), stream))
        }
        WAIT => {
            cuda!(cuGraphEventWaitNodeGetEvent(node, words.as_mut_ptr()))?;
            cuda!(cuStreamWaitEvent(stream, words[0], 0))
        }
        SIGNAL => {
            cuda!(cuGraphEventRecordNodeGetEvent(node, words.as_mut_ptr()))?;
            cuda!(cuEventRecord(words[0], stream))
        }
        HOST => {
            cuda!(cuGraphHostNodeGetParams(node, words.as_mut_ptr()))?;
            cuda!(cuLaunchHostFunc(stream, words[0], words[1]))
        }
        _ => {
            cuda!(cuGraphMemsetNodeGetParams(node, words.as_mut_ptr()))?;
            let [to, pitch, packed, width, height, ..] = words;
            let (value, size) = (packed as u32, packed >> 32);
            (0..height).map(|row| to + row * pitch).try_for_each(|row| match size {
                1 => cuda!(cuMemsetD8Async(row, value, width, stream)),
                2 => cuda!(cuMemsetD16Async(row, value, width, stream)),
                _ => cuda!(cuMemsetD32Async(row, value, width, stream)),
            })
        }
    }
}
