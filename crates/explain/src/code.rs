//! Shows a cause in the code: a line of the source, and how two builds' PTX and SASS differ.

use archsweep_model::{
    build::ImageKind,
    finding::{Cause, CodeDifference, Language, SourceLine},
};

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
            end.setup.is_gpu() && end.artifact.is_some_and(|it| it.image.kind == ImageKind::Cubin)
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
        let modules = end.ptx().iter().map(|&module| trials.text(module));
        let text = modules.collect::<Option<String>>().filter(|it| !it.is_empty())?;
        Some(without_other_kernels(&text, &end.artifact?.lowered_name))
    });
    let sass = ends.each_ref().map(|end| trials.text(end.listing?));
    let differences = [between(Language::Ptx, ptx), between(Language::Sass, sass)];
    differences.into_iter().flatten().collect()
}

/// What changed in a file's other kernels says nothing about this one.
fn without_other_kernels(ptx: &str, own: &str) -> String {
    let (mut kept, mut skipped_depth) = (String::new(), None);
    for line in ptx.split_inclusive('\n') {
        let code = line.split("//").next().unwrap_or_default().trim();
        let entry = code.split_once(".entry ").and_then(|it| it.1.split('(').next());
        if entry.is_some_and(|name| name.trim() != own) {
            skipped_depth = Some(0_usize);
        }
        let Some(depth) = skipped_depth else {
            kept += line;
            continue;
        };
        let depth = (depth + code.matches('{').count()).saturating_sub(code.matches('}').count());
        skipped_depth = (depth > 0 || !code.ends_with(['}', ';'])).then_some(depth);
    }
    kept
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
