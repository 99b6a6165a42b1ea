//! Shows a cause in the code: a line of the source, and how two builds' PTX and SASS differ.

use std::collections::HashSet;

use archsweep_model::{Cause, CodeDifference, ImageKind, Language, SourceLine};

use crate::{
    claim::Claim,
    listing::Difference,
    setup::Change,
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
};

/// Keeps one pair of builds for each cause, and has their machine code disassembled.
pub(super) fn fetch_listings<'a>(trials: &CaseTrials<'a>, claims: &mut [Claim<'a>]) -> Wait<()> {
    let mut shown = vec![Cause::Device, Cause::Nondeterministic];
    let fetched = claims.iter_mut().map(|claim| {
        let Some(ends) = claim.code.take().filter(|_| !shown.contains(&claim.cause)) else {
            return Ok(());
        };
        shown.push(claim.cause);
        let ends = claim.code.insert(ends);
        let is_cubin = |end: &Observation| {
            end.setup.is_gpu() && end.kernel().is_some_and(|it| it.image.kind == ImageKind::Cubin)
        };
        if trials.resources.disassembler && ends.iter().all(is_cubin) {
            let listed = trials::both(ends.each_ref().map(|end| trials.disassemble(&end.setup)))?;
            for (end, listed) in ends.iter_mut().zip(&listed) {
                end.listing = listed.listing;
                claim.notes.trials.extend(listed.trial);
            }
        }
        Ok(())
    });
    trials::all(fetched).map(drop)
}

pub(super) fn differences(trials: &CaseTrials, ends: &[Observation; 2]) -> Vec<CodeDifference> {
    let [from, to] = Change::between(&ends[0].setup, &ends[1].setup).names();
    let between = |language, [before, after]: [Option<String>; 2]| {
        let difference =
            Some(Difference::between(language, &before?, &after?)).filter(|it| !it.is_empty())?;
        Some(CodeDifference {
            language,
            from: from.clone(),
            to: to.clone(),
            text: difference.to_string(),
        })
    };
    let ptx = ends.each_ref().map(|end| {
        let own = |&module| Some(own_code(&trials.text(module)?, &end.kernel()?.lowered_name));
        end.ptx().iter().map(own).collect::<Option<String>>().filter(|it| !it.is_empty())
    });
    let sass = [0, 1].map(|at| {
        let listing = trials.text(ends[at].listing?)?;
        Some(own_listing(&listing, ptx[at].as_deref().unwrap_or(&ends[at].kernel()?.lowered_name)))
    });
    let differences = [between(Language::Ptx, ptx), between(Language::Sass, sass)];
    differences.into_iter().flatten().collect()
}

/// Each line of the case's sources, without its `//` comment.
pub(super) fn each_line(trials: &CaseTrials, mut visit: impl FnMut(&str, &dyn Fn() -> SourceLine)) {
    let sources = trials.case.sources();
    for (path, &digest) in &sources.files {
        let file = path.strip_prefix(&format!("{}/", sources.workdir)).unwrap_or(path);
        for (line, text) in (1..).zip(trials.text(digest).unwrap_or_default().lines()) {
            let code = text.split("//").next().unwrap_or_default();
            visit(code, &|| SourceLine { file: file.to_owned(), line });
        }
    }
}

/// What changed in a file's other kernels, or in its source lines, says nothing about this one.
fn own_code(ptx: &str, own: &str) -> String {
    let Ok(module) = archsweep_ptx::parse(ptx) else { return ptx.to_owned() };
    let others = module.functions.into_iter().filter(|it| it.is_kernel && it.name != own);
    let left_out = others.map(|it| it.span).chain(module.debug_spans).chain([module.version_span]);
    archsweep_ptx::rewrite(ptx, left_out.map(|span| (span, String::new())))
}

/// The functions of a listing that `own` names.
fn own_listing(listing: &str, own: &str) -> String {
    let (names, mut is_own) = (HashSet::<_>::from_iter(archsweep_ptx::tokens(own)), true);
    let keep = |line: &&str| {
        // The headings of cuobjdump and of nvdisasm.
        let heading = line.split_once("Function : ").or(line.split_once("- .text."));
        if let Some(name) = heading.and_then(|it| it.1.split_whitespace().next()) {
            is_own = names.contains(name);
        }
        is_own
    };
    listing.split_inclusive('\n').filter(keep).collect()
}

#[test]
fn only_the_kernel_and_what_it_calls_are_listed() {
    let listing =
        " Function : ka\nA\n Function : k\nK\n//--- .text.f ---\nF\n//--- .text.g ---\nG\n";
    let own = own_listing(listing, ".entry k() { call f; }");
    assert_eq!(own, " Function : k\nK\n//--- .text.f ---\nF\n");
}

#[test]
fn other_kernels_and_source_lines_are_not_shown() {
    let ptx = ".version 8.4\n.target sm_90\n.entry a() { exit; }\n.visible .entry k() { .loc 1 2 3\nret; }\n.file 1 \"k\"";
    let shown = own_code(ptx, "k");
    assert_eq!(
        String::from_iter(archsweep_ptx::tokens(&shown)),
        ".targetsm_90.visible.entryk(){ret;}"
    );
}
