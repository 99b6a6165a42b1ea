//! Holds one case against its baseline.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use archsweep_compare::regroup;
use archsweep_model::{
    AgainstBaseline, Arrays, Axis, BaselineCell, CellId, Evidence, Figure, Finding, Gone,
    GroupVerdict, Mark, Results, Standing, Status, Symptom,
};

use super::{
    counterpart::Earlier,
    drift::{Degree, Drift, DriftMeasurer},
    survey::{
        Cell, Surveyed, {self},
    },
};

/// A cell, and the earlier one that it is held against.
pub(super) struct Pair<'a> {
    pub cell: &'a Cell<'a>,
    pub before: Option<&'a BaselineCell>,
    /// Whether they differ in nothing but toolkit, environment and driver.
    pub is_like: bool,
    pub drifts: Vec<Rc<Drift>>,
}

impl Pair<'_> {
    pub fn is_compared(&self) -> bool {
        let was_ok = self.before.is_some_and(|it| it.status == Status::Ok);
        was_ok && self.cell.entry.status == Status::Ok
    }

    /// The earlier cell's environment and this one's, if they are two.
    pub fn environments(&self) -> Option<[String; 2]> {
        let [a, b] = [self.before?, &self.cell.entry].map(|it| it.at.environment.clone());
        (a != b).then_some([a?, b?])
    }

    /// Whether they ran the same software, with the same results.
    pub fn is_idle(&self) -> bool {
        let now = &self.cell.entry;
        self.before.is_some_and(|it| {
            (it.software, it.at.toolkit) == (now.software, now.at.toolkit)
                && it.kernels.keys().eq(now.kernels.keys())
        }) && now.software.is_some()
            && self.is_like
            && self.drifts.is_empty()
    }

    pub fn is_lost(&self) -> bool {
        let was_ok = self.is_like && self.before.is_some_and(|it| it.status == Status::Ok);
        was_ok && self.cell.entry.status == Status::Unsupported
    }
}

pub(super) fn pairs<'a>(
    measurer: &mut DriftMeasurer,
    earlier: &'a [BaselineCell],
    cells: impl Iterator<Item = &'a Cell<'a>>,
) -> Vec<Pair<'a>> {
    let mut index = Earlier::new(earlier);
    let pair = |cell: &'a Cell<'a>| {
        let like = index.like(&cell.entry.at);
        let before = like.or_else(|| index.nearest(&cell.entry)).map(|it| &earlier[it]);
        let drifts = before.map(|it| measurer.drifts(it, cell)).unwrap_or_default();
        Pair { cell, before, is_like: like.is_some(), drifts }
    };
    cells.map(pair).collect()
}

/// Gives each of the case's own findings its standing.
pub(super) fn rank(
    results: &Results,
    case: &Surveyed,
    pairs: &[Pair],
    (earlier, is_edited): (&[BaselineCell], bool),
    findings: &mut [Finding],
) {
    let by_id: HashMap<CellId, &Pair> = pairs.iter().map(|it| (it.cell.id, it)).collect();
    let known: BTreeSet<&Mark> = earlier.iter().flat_map(|it| &it.findings).collect();
    for &at in &case.findings {
        let finding = &findings[at];
        let suspects = finding.parties().filter(|it| it.1 != GroupVerdict::Right);
        let suspects = suspects.filter_map(|(cell, verdict)| {
            let pair = *by_id.get(&cell)?;
            Some((pair, survey::mark(finding, verdict, results, cell)))
        });
        let suspects: Vec<_> = suspects.collect();
        let was_seen =
            suspects.first().is_some_and(|it| known.iter().any(|old| old.is_like(&it.1)))
                && finding.symptom != Symptom::Unreadable;
        let why = suspects.iter().find_map(|(pair, mark)| novelty(finding, pair, mark, is_edited));
        let finding = &mut findings[at];
        finding.standing =
            Some(if was_seen && why.is_none() { Standing::Known } else { Standing::New });
        finding.new_because = why.filter(|_| was_seen);
    }
}

/// What the baseline has not accepted about this cell's part in the finding.
fn novelty(finding: &Finding, pair: &Pair, mark: &Mark, is_edited: bool) -> Option<String> {
    let now = &pair.cell.entry;
    let spread = || Some(format!("it has spread to {}", now.describe()));
    let Some(before) = pair.before.filter(|_| pair.is_like) else { return spread() };
    let known = Vec::from_iter(before.findings.iter().filter(|it| it.is_like(mark)));
    // A new toolkit or driver carries a known finding along, unless the finding depends on it.
    let moved = [
        (Axis::Toolkit, before.at.toolkit != now.at.toolkit),
        (Axis::Environment, before.at.environment != now.at.environment),
        (Axis::Driver, before.at.driver != now.at.driver),
    ];
    if known.is_empty() || moved.iter().any(|(axis, moved)| *moved && finding.axes.contains(axis)) {
        return spread();
    }
    if before.status != now.status {
        return Some(format!(
            "{} was {}, and is now {}",
            now.describe(),
            before.status,
            now.status
        ));
    }
    // An edit can trade one fault for another, and a cell that fails has no output to show it by.
    if is_edited && now.status.is_failure() && known.iter().all(|it| it.cause != mark.cause) {
        return Some(format!("it fails for another cause on {}", now.describe()));
    }
    if let Some(name) = mark.outputs.iter().find(|it| !known.iter().any(|k| k.outputs.contains(it)))
    {
        return Some(format!("it has spread to `{name}`"));
    }
    let largest = known.iter().filter(|it| it.symptom == mark.symptom).filter_map(|it| it.size);
    if let Some((was, is)) = largest.max().zip(mark.size).filter(|(was, is)| is > was) {
        return Some(format!("it has grown from {was} to {is} on {}", now.describe()));
    }
    for (figure, &is) in &mark.figures {
        let holds = |was: &u64| match figure.parse() {
            Ok(Figure::Occupancy) => is >= *was,
            // No two timings are equal.
            Ok(Figure::Time) => is <= was.saturating_add(was / 4),
            Ok(_) => is <= *was,
            // How a program failed. A baseline has 0 if it does not know what was printed.
            Err(_) => is == *was || *was == 0,
        };
        if !known.iter().filter_map(|it| it.figures.get(figure)).any(holds) {
            return Some(match figure.parse::<Figure>() {
                Ok(_) => format!("`{figure}` has worsened on {}", now.describe()),
                Err(_) => format!("it fails in another way on {}: {figure}", now.describe()),
            });
        }
    }
    let mut drifts = pair.drifts.iter().filter(|it| mark.outputs.contains(&it.output));
    let drift = drifts.find(|it| it.degree >= Degree::NewNoise)?;
    Some(format!("it has grown or changed on {}: {}", now.describe(), drift.describe()))
}

/// The finding of cells that left their baseline in a way that none of the case's own shows.
pub(super) fn changed(
    source: (&Results, &dyn Arrays),
    case: &Surveyed,
    pairs: &[Pair],
    findings: &[Finding],
    is_edited: bool,
) -> Option<Finding> {
    let own = Vec::from_iter(case.findings.iter().map(|&it| &findings[it]));
    let expected = case.case.outputs().into_iter().filter(|it| it.1.is_some());
    let expected: HashSet<_> = expected.map(|it| it.0).collect();
    // For each output, the results that a new finding already sets against each other.
    let mut shown = HashSet::new();
    let (mut shown_cells, mut shown_layouts) = (HashSet::new(), HashSet::new());
    for finding in own.iter().filter(|it| it.standing != Some(Standing::Known)) {
        let cells: HashSet<_> = finding.parties().map(|it| it.0).collect();
        for pair in pairs.iter().filter(|it| cells.contains(&it.cell.id)) {
            for name in &finding.outputs {
                shown_cells.insert((name, pair.cell.id, finding.symptom));
                if finding.symptom == Symptom::Differs {
                    shown.extend(pair.cell.entry.outputs.get(name).map(|it| (name, it)));
                    shown_layouts.extend(pair.cell.entry.layouts.get(name).map(|it| (name, it)));
                }
            }
        }
    }
    let is_told = |cell: &Cell, drift: &Drift| {
        let is_in = |symptom| shown_cells.contains(&(&drift.output, cell.id, symptom));
        let shows_before = shown.contains(&(&drift.output, &drift.before))
            && drift.reshaped.iter().all(|it| shown_layouts.contains(&(&drift.output, &it.before)));
        // An expected output is a better judge than any baseline.
        (expected.contains(&drift.output) && !cell.entry.inexact)
            || (is_in(Symptom::Differs) && shows_before)
            || (is_in(Symptom::Varies) && drift.degree == Degree::NewNoise)
    };

    let (mut groups, mut others) = (Vec::<(Vec<&Rc<Drift>>, Vec<CellId>)>::new(), Vec::new());
    // Where a cell changed in its own slot, what sets new slots apart is beside the point.
    let (mut moves, mut has_like) = ([BTreeSet::new(), BTreeSet::new()], false);
    let mut places = HashMap::new();
    for pair in pairs {
        let drifts = pair.drifts.iter().filter(|it| it.degree >= Degree::NewNoise);
        let drifts = Vec::from_iter(drifts.filter(|it| !is_told(pair.cell, it)));
        let Some(before) = pair.before.filter(|_| !drifts.is_empty()) else {
            others.extend((!pair.cell.entry.outputs.is_empty()).then_some(pair.cell.id));
            continue;
        };
        moves[usize::from(pair.is_like)].extend(pair.cell.entry.moves(before));
        has_like |= pair.is_like;
        let key = Vec::from_iter(drifts.iter().map(|it| Rc::as_ptr(it)));
        let place = *places.entry(key).or_insert_with(|| {
            groups.push((drifts, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(pair.cell.id);
    }
    if groups.is_empty() {
        return None;
    }
    let all = || groups.iter().flat_map(|it| &it.0);
    let symptom =
        if all().all(|it| it.is_unreadable) { Symptom::Unreadable } else { Symptom::Differs };
    let cells = groups.iter().map(|it| (it.1.clone(), 0)).collect();
    let mut finding = regroup::finding(source, case.case, symptom, cells, others, &[]);
    finding.outputs = survey::distinct(all().map(|it| it.output.clone()));
    for (group, (drifts, _)) in finding.groups.iter_mut().zip(&groups) {
        group.differences = drifts.iter().filter_map(|it| it.difference.clone()).collect();
        let message = |it: &&Rc<Drift>| {
            let why = match case.case.program() {
                _ if it.lines.is_some() || it.difference.is_some() => return it.lines.clone(),
                _ if it.reshaped.is_some() => return Some(it.describe()),
                Some(_) => "the baseline has no text or array to hold it against",
                None => "the baseline has no array to measure it from",
            };
            Some(format!("{}, and {why}", it.describe()))
        };
        group.messages = drifts.iter().filter_map(message).map(Into::into).collect();
    }
    finding.evidence = moves[usize::from(has_like)].iter().cloned().map(evidence).collect();
    let same =
        finding.evidence.is_empty().then_some("the device, driver, toolkit and flags are the same");
    let edited = is_edited.then_some("the case's sources or build were edited");
    finding.evidence.extend(edited.into_iter().chain(same).map(|it| since(it.to_owned())));
    (finding.axes, finding.confounded) = (vec![Axis::Baseline], Vec::new());
    finding.standing = Some(Standing::New);
    Some(finding)
}

pub(super) fn evidence((axis, [from, to]): (&str, [String; 2])) -> Evidence {
    since(format!("{axis} {from} became {to}"))
}

fn since(observed: String) -> Evidence {
    Evidence { experiment: "since the baseline".to_owned(), observed }
}

/// Sorts the baseline's findings that the run lacks into the fixed and the unchecked.
pub(super) fn gone(
    case: &Surveyed,
    pairs: &[Pair],
    earlier: &[BaselineCell],
    into: &mut AgainstBaseline,
) {
    let current: BTreeSet<&Mark> = case.cells.iter().flat_map(|it| &it.entry.findings).collect();
    let mut heirs = HashMap::<_, Vec<&Cell>>::new();
    for pair in pairs.iter().filter(|it| it.is_like) {
        heirs.entry(pair.before.map(|it| &it.at)).or_default().push(pair.cell);
    }
    let mut retested = BTreeMap::new();
    for entry in earlier {
        let heirs = heirs.get(&Some(&entry.at)).map_or(&[][..], Vec::as_slice);
        for mark in entry.findings.iter().filter(|old| !current.iter().any(|it| it.is_like(old))) {
            let is_clear = !heirs.is_empty() && heirs.iter().all(|it| could_show(it, mark));
            *retested.entry((mark.symptom, mark.cause)).or_insert(true) &= is_clear;
        }
    }
    for ((symptom, cause), is_fixed) in retested {
        let list = if is_fixed { &mut into.fixed } else { &mut into.unchecked };
        list.push(Gone { case: case.case.name.clone(), symptom, cause });
    }
}

/// Whether the cell ran in a way that would have shown the trouble, had it still been there.
pub(super) fn could_show(cell: &Cell, mark: &Mark) -> bool {
    cell.entry.status == Status::Ok
        && match mark.symptom {
            Symptom::Hazard => cell.outcome.is_watched(),
            Symptom::Unexpected => !cell.entry.inexact,
            _ => true,
        }
}
