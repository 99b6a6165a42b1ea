//! Compares the records of a program's cells, launch by launch.
//!
//! Equal digests show that a launch gave the same. Others only say where to look, since a stray
//! pointer or an unordered atomic changes them too. A replay then decides.

mod inputs;
mod unpaired;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io::Read,
    sync::Arc,
};

use archsweep_model::*;
use archsweep_nvcc_flags::Flags;

pub use self::{
    inputs::first_with_other_inputs,
    unpaired::{Bridge, SharedPoint},
};

/// A cell with its record.
pub struct Side<'a> {
    pub cell: CellId,
    pub is_control: bool,
    pub recording: &'a Recording,
    pub trace: Arc<Trace>,
    /// For each kernel, the positions in `trace` of its launches.
    launches: Vec<Vec<usize>>,
    /// The flags that choose the text that is compiled.
    macros: Vec<String>,
    environment: Option<u32>,
}

/// One kernel, in all the cells that launched it alike.
pub struct Paired<'a> {
    /// Each a position in `Records::sides`, and the kernel's position in that record.
    pub members: Vec<(usize, usize)>,
    /// As the first member has it.
    pub kernel: &'a RecordedKernel,
    /// Its occurrences that left the same in all members.
    pub equal: Vec<u64>,
    /// Whether those are all that were hashed, and no member launched it more often.
    pub is_equal: bool,
    /// For each other member that has one, the first launch with equal inputs and other outputs.
    pub suspects: Vec<Suspect>,
    /// Its occurrences in which one of its buffers first differed, though other inputs did before.
    pub partings: BTreeSet<u64>,
    /// How it stands to the cells that lack it.
    pub bridge: Bridge,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Suspect {
    pub number: u64,
    pub occurrence: u64,
    /// If not, the host may have asked for something else, or a struct's padding differs.
    pub has_equal_parameters: bool,
}

pub struct Records<'a> {
    pub sides: Vec<Side<'a>>,
    /// In the order of their first launches, without the copies to the host.
    pub kernels: Vec<Paired<'a>>,
}

/// One that cannot be read is empty, and so shows no launch to be equal.
fn trace_of(recording: &Recording, arrays: &dyn Arrays) -> Arc<Trace> {
    let read = || {
        let mut bytes = Vec::new();
        arrays.open(recording.trace?).ok()?.read_to_end(&mut bytes).ok()?;
        archsweep_formats::decode_trace(&bytes).map(Arc::new)
    };
    remembered(arrays, recording.trace, || read().ok_or(())).unwrap_or_default()
}

impl<'a> Side<'a> {
    fn of(results: &'a Results, cell: CellId, arrays: &dyn Arrays) -> Option<Self> {
        let recording = results.cells[cell as usize].outcome.recording()?;
        let trace = trace_of(recording, arrays);
        let mut launches = vec![Vec::new(); recording.kernels.len()];
        for (at, launch) in trace.iter().enumerate() {
            launches.get_mut(launch.kernel as usize)?.push(at);
        }
        let planned = &results.plan.cells[cell as usize];
        let flags =
            &results.suite.cases[planned.case as usize].matrix.flags[planned.flags as usize].flags;
        let macros =
            Flags(Flags::parse(flags).take(&["D", "U", "I", "include", "isystem"])).words();
        Some(Self {
            cell,
            is_control: results.is_control(cell),
            recording,
            trace,
            launches,
            macros,
            environment: planned.environment,
        })
    }

    /// Those of a kernel that were hashed.
    pub fn launches(&self, kernel: usize) -> impl Iterator<Item = &Traced> + Clone {
        self.launches[kernel].iter().map(|&at| &self.trace[at])
    }
}

impl<'a> Records<'a> {
    /// `None` unless one of the cells has a record.
    pub fn of(results: &'a Results, cells: &[CellId], arrays: &dyn Arrays) -> Option<Self> {
        let mut sides =
            Vec::from_iter(cells.iter().filter_map(|&it| Side::of(results, it, arrays)));
        sides.sort_by_key(|it| it.is_control);
        sides.first()?;
        let (mut all, mut by_signature) =
            (Vec::<Vec<(usize, usize)>>::new(), HashMap::<_, Vec<usize>>::new());
        let mut lineages = HashMap::new();
        let mut can_pair = |pair: [(usize, usize); 2]| {
            let [a, b] = pair.map(|it| &sides[it.0]);
            let signature = &a.recording.kernels[pair[0].1].signature;
            let lineage = || alike_under_macros(a, b);
            // Another environment may have another version of the program.
            let [ours, theirs] = pair.map(|(side, at)| {
                sides[side].recording.kernels[at].code.as_ref().map(|it| it.artifact.code)
            });
            have_one_shape(&sides, pair)
                && (a.macros == b.macros && (a.environment == b.environment || ours == theirs)
                    || lineages
                        .entry(pair.map(|it| it.0))
                        .or_insert_with(lineage)
                        .contains(signature))
        };
        for (side, Side { recording, .. }) in sides.iter().enumerate() {
            for (index, kernel) in
                recording.kernels.iter().enumerate().filter(|it| it.1.launches > 0)
            {
                let namesakes = by_signature.entry(&kernel.signature).or_default();
                match namesakes.iter().find(|&&it| can_pair([all[it][0], (side, index)])) {
                    Some(&known) => all[known].push((side, index)),
                    None => {
                        namesakes.push(all.len());
                        all.push(vec![(side, index)]);
                    }
                }
            }
        }
        let bridges = unpaired::bridges(&sides, &all);
        let kernels = all
            .into_iter()
            .zip(bridges)
            .map(|(members, bridge)| Paired::new(&sides, members, bridge));
        // What only controls launch, as with a block size chosen by occupancy, nobody ships.
        let has_others = sides.iter().any(|it| !it.is_control);
        let is_shipped = |it: &Paired| !has_others || !sides[it.members[0].0].is_control;
        let kernels = kernels.filter(|it| !it.kernel.is_copy() && is_shipped(it)).collect();
        Some(Self { sides, kernels })
    }

    pub fn is_everywhere(&self, kernel: &Paired) -> bool {
        self.sides.len() > 1 && kernel.members.len() == self.sides.len()
    }

    /// Whether it is installed code that another environment lacks, or gives other inputs.
    pub fn is_of_other_version(&self, paired: &Paired) -> bool {
        let has_it = |side: &Side| {
            paired.members.iter().any(|it| self.sides[it.0].environment == side.environment)
        };
        !self.sides.iter().all(has_it) && !paired.kernel.is_own()
    }

    /// Its launches that a program died in, each with the first side that did.
    pub fn deaths(&self, paired: &Paired) -> Vec<(usize, &'a FatalLaunch)> {
        let mut deaths = Vec::<(usize, &FatalLaunch)>::new();
        for &(side, _) in &paired.members {
            let is_new = |it: &&FatalLaunch| {
                it.of.kernel == paired.kernel.signature
                    && deaths.iter().all(|known| known.1.of != it.of)
            };
            let fatal = self.sides[side].recording.fatal.as_ref().filter(is_new);
            deaths.extend(fatal.map(|it| (side, it)));
        }
        deaths
    }

    /// What is known of a kernel without a replay.
    pub fn judge(&self, paired: &Paired) -> JudgedKernel {
        let Paired { kernel, equal, is_equal, bridge, .. } = paired;
        let why = match bridge {
            _ if !kernel.is_watched => Some("the suite's `only` leaves it out"),
            _ if !self.deaths(paired).is_empty() => Some("the program dies in it"),
            _ if self.sides.len() == 1 => Some("only one cell was recorded"),
            _ if !is_equal => Some("its digests differ, and it was not replayed"),
            Bridge::Same => None,
            _ => Some(
                "not every cell launches it, and no shared launch or copy shows its results to be equal",
            ),
        };
        JudgedKernel {
            rounds_beside_race: false,
            name: kernel.name.clone(),
            signature: kernel.signature.clone(),
            launches: kernel.launches,
            compared: if why.is_none() { equal.len() as u64 } else { 0 },
            verdict: if why.is_none() { KernelVerdict::Same } else { KernelVerdict::NotCompared },
            cause: None,
            detail: why.map(str::to_owned),
            lines: Vec::new(),
            accuracy: Vec::new(),
            unchecked: kernel.is_watched.then(|| "no launch was replayed".to_owned()),
            is_left_out: !kernel.is_watched,
        }
    }

    pub fn by_digests(&self, case: &str) -> ProgramKernels {
        let kernels = self.kernels.iter().map(|it| self.judge(it)).collect();
        let first_difference = self.first_difference(|_, suspect| suspect.has_equal_parameters);
        ProgramKernels { case: case.to_owned(), first_difference, kernels }
    }

    /// The earliest suspect that `counts`, which is given its kernel's position.
    pub fn first_difference(
        &self,
        counts: impl Fn(usize, &Suspect) -> bool,
    ) -> Option<FirstDifference> {
        let all = self.kernels.iter().enumerate().flat_map(|(at, it)| {
            it.suspects.iter().copied().chain(self.first_of_others(it)).map(move |it| (it, at))
        });
        let (suspect, at) = all.filter(|(suspect, at)| counts(*at, suspect)).min()?;
        Some(FirstDifference {
            launch: suspect.number,
            kernel: self.kernels[at].kernel.name.clone(),
        })
    }

    /// For a kernel that other cells lack: its first launch on the way to other results.
    fn first_of_others(&self, paired: &Paired) -> Option<Suspect> {
        let Bridge::Differs(points) = &paired.bridge else { return None };
        let point = points.first()?;
        let Traced { number, occurrence, .. } = self.sides[point.sides[0]].trace[point.writer];
        Some(Suspect { number, occurrence, has_equal_parameters: true })
    }
}

/// Whether the second's code can stand in the first's launches.
fn have_one_shape(sides: &[Side], pair: [(usize, usize); 2]) -> bool {
    // A grid that follows from occupancy may be too large for a control's code.
    let has_control = pair.iter().any(|it| sides[it.0].is_control);
    let [a, b] = pair.map(|(side, index)| {
        let kernel = &sides[side].recording.kernels[index];
        let parameters = kernel.code.iter().flat_map(|it| it.artifact.parameters.iter().flatten());
        let sizes = Vec::from_iter(parameters.map(|it| it.size));
        (has_control.then_some(kernel.grid), kernel.block, kernel.shared_bytes, sizes)
    });
    a == b
}

/// A macro or a version may change what a kernel's memory means. These were once given, on both sides, only what
/// is equal or what such kernels had made.
fn alike_under_macros<'a>(ours: &Side<'a>, theirs: &Side<'a>) -> HashSet<&'a String> {
    let id = |side: &Side<'a>, it: &Traced| {
        (&side.recording.kernels[it.kernel as usize].signature, it.occurrence)
    };
    let twins = HashMap::<_, _>::from_iter(theirs.trace.iter().map(|it| (id(theirs, it), it)));
    let (mut alike, mut made) = (HashSet::new(), HashSet::new());
    for launch in ours.trace.iter() {
        let Some(twin) = twins.get(&id(ours, launch)) else { continue };
        let pairs = || launch.ranges.iter().zip(&twin.ranges);
        let is_alike = |(a, b): (&[u64; 3], &[u64; 3])| {
            a[0] == b[0] && (a[BEFORE] == b[BEFORE] || made.contains(&[a[BEFORE], b[BEFORE]]))
        };
        if are_equal(launch, twin, BEFORE)
            || launch.ranges.len() == twin.ranges.len() && pairs().all(is_alike)
        {
            alike.insert(id(ours, launch).0);
            made.extend(pairs().map(|(a, b)| [a[AFTER], b[AFTER]]));
        }
    }
    alike
}

const BEFORE: usize = 1;
pub(crate) const AFTER: usize = 2;

/// A stale pointer in a struct's padding makes one launch seem to reach more, which it leaves alone.
pub(crate) fn are_equal(a: &Traced, b: &Traced, when: usize) -> bool {
    let (fewer, more) = if a.ranges.len() <= b.ranges.len() { (a, b) } else { (b, a) };
    let mut wanted = fewer.ranges.iter().map(|it| (it[0], it[when])).peekable();
    let mut spare = more.ranges.len() - fewer.ranges.len();
    more.ranges.iter().all(|it| {
        wanted.next_if_eq(&(it[0], it[when])).is_some() || {
            let is_stray = spare > 0 && it[BEFORE] == it[AFTER];
            spare -= usize::from(is_stray);
            is_stray
        }
    })
}

impl<'a> Paired<'a> {
    /// Where its results can be measured against those of a cell that lacks it. Once inputs differ,
    /// a kernel that the program's build made is better held against its own PTX.
    pub fn shared_points(&self) -> &[SharedPoint] {
        match &self.bridge {
            Bridge::Differs(points) => points,
            Bridge::Drifts(points) if !self.kernel.is_own() => points,
            _ => &[],
        }
    }

    fn new(sides: &[Side<'a>], members: Vec<(usize, usize)>, bridge: Bridge) -> Self {
        let kernel = |(side, index): (usize, usize)| &sides[side].recording.kernels[index];
        let own = Vec::from_iter(sides[members[0].0].launches(members[0].1));
        let (mut is_same, mut suspects) = (vec![true; own.len()], Vec::new());
        let mut partings = BTreeSet::new();
        for &(side, index) in &members[1..] {
            let theirs = HashMap::<_, _>::from_iter(
                sides[side].launches(index).map(|it| (it.occurrence, it)),
            );
            let (mut first, mut parted) = (None, HashSet::new());
            for (ours, is_same) in own.iter().zip(&mut is_same) {
                let theirs = theirs.get(&ours.occurrence).copied();
                let is_alike = theirs.is_some_and(|it| are_equal(ours, it, AFTER));
                *is_same &= is_alike;
                let ranges = ours.ranges.iter().zip(theirs.into_iter().flat_map(|it| &it.ranges));
                for (at, (a, b)) in ranges.enumerate() {
                    if a[..AFTER] == b[..AFTER] && a[AFTER] != b[AFTER] && parted.insert(at) {
                        partings.insert(ours.occurrence);
                    }
                }
                if let Some(theirs) = theirs.filter(|it| !is_alike && are_equal(ours, it, BEFORE)) {
                    let has_equal_parameters = ours.parameters == theirs.parameters;
                    first.get_or_insert(Suspect {
                        number: ours.number,
                        occurrence: ours.occurrence,
                        has_equal_parameters,
                    });
                }
            }
            suspects.extend(first);
        }
        suspects.sort();
        suspects.dedup_by_key(|it| it.occurrence);
        let equal =
            Vec::from_iter(own.iter().zip(is_same).filter(|it| it.1).map(|it| it.0.occurrence));
        let is_as_often =
            members.iter().all(|&it| kernel(it).launches == kernel(members[0]).launches);
        let is_equal = is_as_often && !own.is_empty() && equal.len() == own.len();
        Self { kernel: kernel(members[0]), members, equal, is_equal, suspects, partings, bridge }
    }
}
