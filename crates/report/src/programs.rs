//! The kernels inside each program, with their verdicts.

use archsweep_model::{
    KernelVerdict, ProgramKernels, Run, list_lines,
    words::{count, short_name, spaced},
};

use crate::{page::Page, topics::Topic};

const MOST_PROGRAMS: usize = 20;
const MOST_ROWS: usize = 20;
const MOST_LINES: usize = 4;

/// Such as `5 kernels: 3 same, 2 rounding; the first difference is in launch 7, of step`.
pub(crate) fn lead(program: &ProgramKernels) -> String {
    let tally = KernelVerdict::ALL.iter().filter_map(|&verdict| {
        let number = program.kernels.iter().filter(|it| it.verdict == verdict).count();
        (number > 0).then(|| format!("{number} {}", spaced(verdict)))
    });
    let launches =
        count(program.kernels.iter().map(|it| it.launches).fold(0, u64::saturating_add), "launch");
    let first = program.first_difference.iter().map(|it| {
        format!(
            ". The first difference is in launch {}, of `{}`",
            it.launch,
            short_name(&it.kernel)
        )
    });
    let kernels = count(program.kernels.len(), "kernel");
    format!(
        "{kernels} in {launches}: {}{}.",
        Vec::from_iter(tally).join(", "),
        String::from_iter(first)
    )
}

/// The gravest first.
fn table(page: &mut Page, program: &ProgramKernels, most: usize) {
    let mut kernels = Vec::from_iter(&program.kernels);
    kernels.sort_by_key(|it| std::cmp::Reverse(it.verdict));
    let rows = kernels.iter().take(most).map(|it| {
        let detail = it.detail.clone().filter(|_| it.verdict != KernelVerdict::NotCompared);
        let lines =
            (!it.lines.is_empty()).then(|| format!("at {}", list_lines(&it.lines, MOST_LINES)));
        let compared = format!("{} of {}", it.compared, it.launches);
        [
            short_name(&it.name),
            compared,
            spaced(it.verdict),
            it.cause.map(spaced).unwrap_or_default(),
            Vec::from_iter(lines.into_iter().chain(detail)).join("; "),
        ]
    });
    page.indented_table("  ", ["kernel", "compared", "verdict", "cause", ""], rows);
    page.more("  ", kernels.len(), most, "kernel");
}

fn with_kernels(run: &Run) -> impl Iterator<Item = &ProgramKernels> {
    run.programs.iter().filter(|it| !it.kernels.is_empty())
}

pub(crate) fn write(page: &mut Page, run: &Run) {
    for program in with_kernels(run).take(MOST_PROGRAMS) {
        page.heading(format!("Inside {}", program.case));
        page.line(format!("  {}", lead(program)));
        table(page, program, MOST_ROWS);
    }
    page.more("", with_kernels(run).count(), MOST_PROGRAMS, "program");
}

pub(crate) fn topics(run: &Run) -> impl Iterator<Item = Topic> {
    with_kernels(run).map(|program| Topic {
        title: format!("Inside {}", program.case),
        lead: Some(lead(program)),
        lists: Vec::new(),
        verbatim: Some(Page::plain(|page| table(page, program, 10 * MOST_ROWS))),
    })
}
