//! The terminal report of a run that only built.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{Axis, Figure, Status};
use console::Style;

use crate::{
    findings,
    inspected::{Build, Change, Inspection, ToolkitTargets, inspect},
    overview::Overview,
    page::Page,
    resources::range,
    terminal,
    words::{self, list},
};

const MOST_NAMES: usize = 12;
const MOST_LINES: usize = 20;
const MOST_BUILDS: usize = 40;
pub(crate) const HEADER: [&str; 10] =
    ["CASE", "TARGET", "TOOLKIT", "FLAGS", "REGISTERS", "STACK", "SPILLS", "SHARED", "CODE", ""];

/// What follows the verdict.
pub(crate) fn write(page: &mut Page, overview: &Overview) {
    let inspection = inspect(&overview.run.results);
    debug_builds(page, &inspection.builds);
    toolkits(page, &inspection.toolkits);
    findings::write(page, overview);
    steps(page, &inspection);
    builds(page, &inspection.builds);
    terminal::notes(page, overview.run);
    terminal::gaps(page, &overview.gaps);
}

pub(crate) fn steps(page: &mut Page, inspection: &Inspection) {
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    for change in &inspection.changes {
        let (from, to) = (&inspection.builds[change.from], &inspection.builds[change.to]);
        let step = match (change.axis, from.toolkit.zip(to.toolkit)) {
            (Axis::Toolkit, Some((from, to))) => format!("From toolkit {from} to {to}"),
            _ => format!("From flags {} to {}", from.flags, to.flags),
        };
        steps.entry((change.axis, step)).or_default().push((change, to));
    }
    for ((_, heading), changes) in steps {
        page.heading(heading);
        step(page, &changes);
    }
}

fn name(build: &Build) -> String {
    build.kernel.map_or_else(|| build.case.to_owned(), |it| format!("{}: {it}", build.case))
}

fn names<'a>(builds: impl Iterator<Item = &'a Build<'a>>) -> String {
    list(BTreeSet::from_iter(builds.map(name)), MOST_NAMES)
}

fn debug_builds(page: &mut Page, builds: &[Build]) {
    let stray = names(builds.iter().filter(|it| it.stray_debug));
    if !stray.is_empty() {
        page.styled(Style::new().bold().red(), format!("  STRAY -G in {stray}"));
    }
    let asked = builds.iter().filter(|it| it.device_debug && !it.stray_debug);
    let sets = list(BTreeSet::from_iter(asked.map(|it| it.flags)), MOST_NAMES);
    if !sets.is_empty() {
        page.line(format!("  -G       as asked, with flags {sets}"));
    }
}

pub(crate) fn toolkits(page: &mut Page, toolkits: &[ToolkitTargets]) {
    if !toolkits.is_empty() {
        page.heading("Toolkits");
    }
    for targets in toolkits {
        let ToolkitTargets { toolkit, drops, adds, .. } = targets;
        let driver = match targets.least_driver {
            Some(version) => format!("drivers before {version}"),
            None => format!("drivers for CUDA before {}.0", toolkit.major),
        };
        if let (Some(oldest), Some(newest)) = (targets.targets.first(), targets.targets.last()) {
            page.line(format!("  {toolkit} targets {oldest} to {newest}; not for {driver}"));
        }
        let lost =
            drops.iter().map(ToString::to_string).chain(targets.drops_drivers.then_some(driver));
        let lost = list(lost, usize::MAX);
        if !lost.is_empty() {
            page.styled(Style::new().yellow(), format!("  {toolkit} drops {lost}"));
        }
        if !adds.is_empty() {
            page.line(format!("  {toolkit} adds {}", list(adds, usize::MAX)));
        }
        for gpu in &targets.cannot_serve {
            page.styled(
                Style::new().yellow(),
                format!("  {toolkit} cannot serve the fleet's {gpu}"),
            );
        }
    }
}

fn target(build: &Build) -> String {
    let target = build.built_for.map_or("as built".to_owned(), |it| it.to_string());
    let others = build.host_compiler.into_iter().chain(build.environment);
    others.fold(target, |all, it| format!("{all}, {it}"))
}

/// Each change comes with the build that it leads to.
fn step(page: &mut Page, changes: &[(&Change, &Build)]) {
    let mut lines = |style: Style, lines: BTreeSet<String>| {
        lines.iter().take(MOST_LINES).for_each(|line| page.styled(style.clone(), line));
        page.more("  ", lines.len(), MOST_LINES, "line");
    };
    let broken = changes.iter().filter(|it| it.0.breaks).map(|(_, to)| {
        let why = words::gist(to.reason.unwrap_or_default());
        format!("  no longer builds: {} for {}: {why}", name(to), target(to))
    });
    lines(Style::new().red(), broken.collect());
    let warnings = changes.iter().flat_map(|it| &it.0.new_warnings);
    lines(Style::new().yellow(), warnings.map(|it| format!("  new warning: {it}")).collect());

    // For each kernel, how many of its pairs of builds have the same code, and how many have code.
    let mut kernels = BTreeMap::<String, (usize, usize)>::new();
    for (is_same, to) in changes.iter().filter_map(|it| Some((it.0.same_code?, it.1))) {
        let (same, all) = kernels.entry(name(to)).or_default();
        (*same, *all) = (*same + usize::from(is_same), *all + 1);
    }
    let same = kernels.iter().filter(|(_, it)| it.0 == it.1).map(|(name, _)| name.clone());
    let other = kernels.iter().filter(|(_, it)| it.0 < it.1);
    let other = other.map(|(name, (same, all))| format!("{name} ({} of {all})", all - same));
    for (what, names) in [("identical", list(same, MOST_NAMES)), ("other", list(other, MOST_NAMES))]
    {
        if !names.is_empty() {
            page.line(format!("  {what} machine code: {names}"));
        }
    }

    // A change in the code's size alone is the commonest, and the least telling.
    let mut changed = Vec::from_iter(changes.iter().filter(|it| !it.0.resources.is_empty()));
    changed.sort_by_key(|it| it.0.resources.iter().all(|delta| delta.figure == Figure::Code));
    let rows = changed.iter().take(MOST_LINES).map(|(change, to)| {
        let with = match (change.axis, to.toolkit) {
            (Axis::Flags, Some(toolkit)) => toolkit.to_string(),
            _ => to.flags.to_owned(),
        };
        let deltas = change
            .resources
            .iter()
            .map(|it| format!("{} {} -> {}", it.figure.noun(), it.from, it.figure.show(it.to)));
        [name(to), target(to), with, Vec::from_iter(deltas).join(", ")]
    });
    if changed.is_empty() {
        let is_known = changes.iter().any(|it| it.1.resources.is_some());
        page.line(if is_known { "  no change in resources" } else { "  no resources to compare" });
    } else {
        page.indented_table("  ", ["CASE", "TARGET", "WITH", "CHANGE"], rows);
        page.more("  ", changed.len(), MOST_LINES, "change");
    }
}

fn builds(page: &mut Page, builds: &[Build]) {
    if builds.is_empty() {
        return;
    }
    page.heading("Builds");
    page.indented_table("  ", HEADER, builds.iter().take(MOST_BUILDS).map(row));
    page.more("  ", builds.len(), MOST_BUILDS, "build");
}

pub(crate) fn row(build: &Build) -> [String; 10] {
    let figure = |figure| range(figure, build.resources.as_slice());
    let remark = match build.status {
        _ if build.stray_debug => "STRAY -G".to_owned(),
        Status::Ok if build.device_debug => "-G".to_owned(),
        Status::Ok => String::new(),
        status => words::spaced(status),
    };
    [
        name(build),
        target(build),
        build.toolkit.map_or("-".to_owned(), |it| it.to_string()),
        build.flags.to_owned(),
        figure(Figure::Registers),
        figure(Figure::Stack),
        figure(Figure::Spills),
        figure(Figure::Shared),
        figure(Figure::Code),
        remark,
    ]
}
