//! What each case's kernel costs, over all of its cells.

use archsweep_model::{Figure, Figures, Results};

use crate::{page::Page, words::count};

const MOST_CASES: usize = 12;
pub(crate) const HEADER: [&str; 9] =
    ["CASE", "REGISTERS", "STACK", "SPILLS", "SHARED", "CODE", "OCCUPANCY", "TIME", ""];

pub(crate) fn write(page: &mut Page, results: &Results) {
    let rows = rows(results);
    if !rows.is_empty() {
        page.heading("Resources");
        page.indented_table("  ", HEADER, rows.iter().take(MOST_CASES).cloned());
        page.more("  ", rows.len(), MOST_CASES, "case");
    }
}

pub(crate) fn rows(results: &Results) -> Vec<[String; 9]> {
    let cases = results.suite.cases.iter().zip(results.cells_by_case());
    let measured =
        cases.filter(|(_, cells)| cells.iter().any(|&it| Figures::of(results, it).is_some()));
    let rows = measured.map(|(case, cells)| {
        let figures = Vec::from_iter(cells.iter().filter_map(|&it| Figures::of(results, it)));
        let built = cells.iter().filter_map(|&it| results.artifact(it));
        let debug = built.filter(|it| it.is_device_debug()).count();
        std::array::from_fn(|column| match column.checked_sub(1).map(|it| Figure::ALL.get(it)) {
            None => case.name.clone(),
            Some(Some(&figure)) => range(figure, &figures),
            Some(None) if debug > 0 => format!("-G in {}", count(debug, "cell")),
            Some(None) => String::new(),
        })
    });
    rows.collect()
}

/// `12`, `12 to 24`, or `-` where it is not known.
pub(crate) fn range(figure: Figure, figures: &[Figures]) -> String {
    let values = figures.iter().filter_map(|it| it.get(figure));
    match values.clone().min().zip(values.max()).map(|it| (figure.show(it.0), figure.show(it.1))) {
        Some((least, most)) if least == most => least,
        Some((least, most)) => format!("{} to {most}", least.trim_end_matches(" B")),
        None => "-".to_owned(),
    }
}
