//! Picks the finding, and the cells that show it with the least equipment.

use std::{cmp::Reverse, collections::HashMap};

use archsweep_compare::differing_elements;
use archsweep_model::{
    ArchKind, Arrays, Axis, Buffer, Case, Cause, CellId, Compiler, DeviceKind, Digest, Finding,
    Group, GroupVerdict, Kernel, PlannedCell, Position, Results, Run, Status, Symptom,
};

use crate::{ReproError, Reproducer, Side, Sign, lies_in_ptx, read, side::compiler_of};

/// Of a finding with more groups, the first are enough to choose from.
const GROUPS: usize = 12;
/// Controls that are weighed for a cell, among those that share its toolkit or its device.
const NEIGHBOURS: usize = 16;

/// The findings of one case in a run.
pub struct Findings<'a> {
    run: &'a Run,
    case: &'a Case,
    /// With their numbers, which count from one in the report's order.
    wanted: Vec<(usize, &'a Finding)>,
    count: usize,
}

impl<'a> Findings<'a> {
    /// `number` narrows them to one.
    pub fn of(run: &'a Run, name: &str, number: Option<usize>) -> Result<Self, ReproError> {
        let id = &run.summary.id;
        let mut troubled: Vec<_> = run.findings.iter().map(|it| it.case.as_str()).collect();
        troubled.sort_unstable();
        troubled.dedup();
        let hint = match troubled.len() {
            0 => "The run has no findings".to_owned(),
            1..=20 => format!("Cases with findings: {}", troubled.join(", ")),
            _ => format!("Cases with findings: {} and more", troubled[..20].join(", ")),
        };
        let refuse = |text: String| Err(ReproError::Refused(text));
        let Some(case) = run.results.suite.cases.iter().find(|it| it.name == name) else {
            return refuse(format!("run {id} has no case `{name}`. {hint}"));
        };

        let mut wanted: Vec<_> =
            (1..).zip(run.findings.iter().filter(|it| it.case == name)).collect();
        let count = wanted.len();
        if count == 0 {
            return refuse(format!("`{name}` has no finding in run {id} to reproduce. {hint}"));
        }
        wanted.retain(|(it, _)| number.is_none_or(|number| number == *it));
        if wanted.is_empty() {
            return refuse(format!("--finding takes 1 to {count} for `{name}`"));
        }
        wanted.retain(|(_, it)| it.cause != Cause::Resources);
        if wanted.is_empty() {
            return refuse(format!(
                "a reproducer cannot show a finding about resources; try `archsweep inspect SUITE --case {name}`"
            ));
        }
        wanted.retain(|(_, it)| it.cause != Cause::Unsupported);
        if wanted.is_empty() {
            return refuse(format!(
                "`{name}` is no longer supported on some devices, so there is nothing to build or run"
            ));
        }
        wanted.retain(|(_, it)| case.kernel().is_some() || it.replayed.is_some());
        if wanted.is_empty() {
            return refuse(format!(
                "that finding lies in no one kernel of `{name}`, so the program is its own reproducer: \
                 build it with the toolkit, flags and target that the report names"
            ));
        }
        Ok(Self { run, case, wanted, count })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The arrays that `choose` reads.
    pub fn blobs(&self) -> Vec<Digest> {
        let groups = self.wanted.iter().flat_map(|(_, it)| it.groups.iter().take(GROUPS));
        let cells = groups.filter_map(|group| group.cells.first());
        let outputs = cells.flat_map(|&it| &self.run.results.cells[it as usize].outcome.outputs);
        outputs.filter_map(|it| it.digests.first().copied()).collect()
    }

    /// The reproducer that needs the least, and the number of its finding.
    pub fn choose(&self, arrays: &dyn Arrays) -> Result<(usize, Reproducer), ReproError> {
        let mut all = Vec::new();
        for &(number, finding) in &self.wanted {
            let reproducer = match self.case.kernel() {
                Some(kernel) => {
                    Chooser { results: &self.run.results, case: self.case, kernel, finding }
                        .reproducer(&self.run.summary.id, arrays)?
                }
                None => crate::inside::reproducer(self.run, self.case, finding),
            };
            all.extend(reproducer.map(|it| (number, it)));
        }
        let best = all.into_iter().min_by_key(|(_, it)| {
            let is_compilers = matches!(it.finding.cause, Cause::Miscompile | Cause::FrontEnd);
            // A gap in an output is often only what a stray write leaves.
            let doubt = [Sign::Hazard, Sign::Unwritten].iter().position(|sign| *sign == it.sign);
            (it.finding.waived, !is_compilers, !it.is_self_contained(), doubt)
        });
        best.ok_or_else(|| {
            let name = &self.case.name;
            ReproError::Refused(match self.wanted.iter().all(|it| it.1.axes == [Axis::Baseline]) {
                true => format!(
                    "`{name}` differs only from the baseline, whose build is not in this run; run it \
                     with the old toolkit and the new, or give it the old output as `expected`"
                ),
                false => format!("no cell of `{name}` shows its finding when run alone"),
            })
        })
    }
}

struct Chooser<'a> {
    results: &'a Results,
    case: &'a Case,
    kernel: &'a Kernel,
    finding: &'a Finding,
}

/// A cell and its group.
type Member<'a> = (CellId, &'a Group);

impl<'a> Chooser<'a> {
    fn reproducer(&self, run: &str, arrays: &dyn Arrays) -> Result<Option<Reproducer>, ReproError> {
        let groups: Vec<_> = self.finding.groups.iter().filter(|it| !it.cells.is_empty()).collect();
        let groups = &groups[..groups.len().min(GROUPS)];
        let mut pairs = Vec::new();
        for &suspect in groups {
            let cells: Vec<_> =
                suspect.cells.iter().copied().filter(|&it| self.is_suspect(it, suspect)).collect();
            if self.compares() {
                let stands_alone =
                    self.outputs().iter().any(|it| self.answer(it, suspect).is_some());
                pairs
                    .extend(cells.iter().filter(|_| stands_alone).map(|&it| ((it, suspect), None)));
            } else {
                pairs.extend(cells.iter().map(|&it| ((it, suspect), None)));
            }
            for &other in groups.iter().filter(|it| !std::ptr::eq(**it, suspect)) {
                if !cells.is_empty() && self.can_control(other, suspect, arrays)? {
                    let found = self.best_pair(&cells, suspect, other);
                    pairs.extend(found.map(|(actual, control)| (actual, Some(control))));
                }
            }
        }
        let best = pairs.into_iter().min_by_key(|&(actual, control)| self.rank(actual, control));
        Ok(best.map(|(actual, control)| self.assemble(run, actual, control)))
    }

    fn compares(&self) -> bool {
        matches!(self.finding.symptom, Symptom::Differs | Symptom::Unexpected | Symptom::Unreadable)
    }

    /// The outputs that the finding concerns, with their places in a result.
    fn outputs(&self) -> Vec<(usize, String, Buffer)> {
        let named = &self.finding.outputs;
        let all = self.kernel.launch.outputs().into_iter().enumerate();
        let all = all.map(|(place, (name, buffer))| (place, name, buffer));
        all.filter(|(_, name, _)| named.is_empty() || named.contains(name)).collect()
    }

    /// An output's right answer, from the suite or from what the group was measured against.
    fn answer(&self, (_, name, buffer): &(usize, String, Buffer), group: &Group) -> Option<Digest> {
        let measured =
            group.differences.iter().find(|it| it.output == *name && it.basis.is_answer());
        buffer.output?.expected.or(measured.map(|it| it.basis_digest))
    }

    fn digests(&self, cell: CellId, output: usize) -> &'a [Digest] {
        let outputs = &self.results.cells[cell as usize].outcome.outputs;
        outputs.get(output).map_or(&[], |it| &it.digests)
    }

    fn is_suspect(&self, cell: CellId, group: &Group) -> bool {
        let outcome = &self.results.cells[cell as usize].outcome;
        match self.finding.symptom {
            _ if self.compares() => group.verdict != GroupVerdict::Right,
            Symptom::Varies => self.outputs().iter().any(|it| self.digests(cell, it.0).len() > 1),
            _ => std::ptr::eq(group, &self.finding.groups[0]) && outcome.status != Status::NotRun,
        }
    }

    fn can_control(
        &self,
        control: &Group,
        suspect: &Group,
        arrays: &dyn Arrays,
    ) -> Result<bool, ReproError> {
        let (ours, theirs) = (suspect.cells[0], control.cells[0]);
        if !self.compares() {
            return Ok(!self.is_suspect(theirs, control));
        }
        if control.verdict == GroupVerdict::Wrong {
            // Two wrong groups still disagree, which is all there is to show without an answer.
            if suspect.verdict != GroupVerdict::Wrong
                || self.outputs().iter().any(|it| self.answer(it, suspect).is_some())
            {
                return Ok(false);
            }
        }
        // Of three groups, two may be within the tolerance of each other.
        for (place, _, buffer) in self.outputs() {
            if let ([a, ..], [b, ..]) = (self.digests(ours, place), self.digests(theirs, place))
                && a != b
                && differing_elements(&buffer, &read(arrays, *a)?, &read(arrays, *b)?) > 0
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn planned(&self, cell: CellId) -> &'a PlannedCell {
        &self.results.plan.cells[cell as usize]
    }

    /// Weighs a bounded number of controls for each cell, since groups can be huge.
    fn best_pair(
        &self,
        cells: &[CellId],
        suspect: &'a Group,
        other: &'a Group,
    ) -> Option<(Member<'a>, Member<'a>)> {
        let places = |cell| {
            let Position { toolkit, class, .. } = *self.planned(cell).position;
            [(Some(toolkit), Some(class)), (Some(toolkit), None), (None, Some(class)), (None, None)]
        };
        let mut near: HashMap<_, Vec<CellId>> = HashMap::new();
        for &cell in &other.cells {
            for place in places(cell) {
                let cells = near.entry(place).or_default();
                cells.extend((cells.len() < NEIGHBOURS).then_some(cell));
            }
        }
        let pairs = cells.iter().flat_map(|&cell| {
            let controls = places(cell).into_iter().filter_map(|it| near.get(&it)).flatten();
            controls.map(move |&control| ((cell, suspect), (control, other)))
        });
        pairs.min_by_key(|&(actual, control)| self.rank(actual, Some(control)))
    }

    /// The least is the best.
    fn rank(&self, (cell, group): Member, control: Option<Member>) -> impl Ord + use<> {
        let actual = self.planned(cell);
        let class = |cell: &PlannedCell| &self.results.plan.classes[cell.class as usize];
        let contrast = control.map(|(cell, group)| {
            let other = self.planned(cell);
            let one_gpu = actual.class == other.class
                || lies_in_ptx(self.finding.cause, class(actual), class(other));
            let changes = [
                actual.toolkit != other.toolkit,
                !one_gpu,
                actual.flags != other.flags,
                actual.built_for != other.built_for,
            ];
            let needs_more = changes[0] || changes[1] || !changes.contains(&true);
            (
                needs_more,
                group.verdict != GroupVerdict::Right,
                changes.iter().filter(|it| **it).count(),
            )
        });
        let flags = self.case.matrix.flags[actual.flags as usize].flags.len() as i64;
        (
            contrast.unwrap_or((true, true, usize::MAX)),
            group.verdict != GroupVerdict::Wrong,
            class(actual).kind == DeviceKind::Reference,
            // The plain build is the suspect, unless a flag is to blame.
            if self.finding.cause == Cause::FastMath { -flags } else { flags },
            actual.built_for.is_some_and(|it| it.kind == ArchKind::Virtual),
            compiler_of(self.results, cell).is_some_and(|it| it.compiler == Compiler::Nvrtc),
            Reverse(actual.toolkit),
        )
    }

    fn side(&self, (cell, group): Member) -> Side {
        Side { when: group.when.clone(), verdict: group.verdict, ..Side::of(self.results, cell) }
    }

    fn assemble(&self, run: &str, actual: Member, control: Option<Member>) -> Reproducer {
        let side = self.side(actual);
        let sign = Sign::of(self.finding.symptom, &side);
        let mut outputs = self.outputs();
        let has_right_answer = outputs.iter().any(|it| self.answer(it, actual.1).is_some());
        if has_right_answer && sign == Sign::Difference {
            outputs.retain(|it| self.answer(it, actual.1).is_some());
        }
        let compared = outputs.iter().map(|output| {
            let controls = || self.digests(control?.0, output.0).first().copied();
            (output.1.clone(), self.answer(output, actual.1).or_else(controls))
        });
        Reproducer {
            run: run.to_owned(),
            case: self.case.clone(),
            kernel: self.kernel.clone(),
            finding: self.finding.clone(),
            sign,
            actual: side,
            control: control.map(|it| self.side(it)),
            compared: compared.collect(),
            has_right_answer,
            reduction: None,
        }
    }
}
