//! One output of a case as arrays of numbers, whether a kernel wrote them or a program printed them.

use archsweep_compare::program::Reading;
use archsweep_model::{Arrays, Buffer, Case, Difference, Digest, Format, Init, Outcome, Output};

pub(super) struct Numbers<'a> {
    pub buffer: Buffer,
    stored: &'a dyn Arrays,
    texts: Option<Reading<'a>>,
}

impl<'a> Numbers<'a> {
    /// For these of its values, of which `outcome` gave one. `None` for texts whose words differ.
    pub fn of(
        (case, name): (&'a Case, &str),
        outcome: &Outcome,
        digests: &[Digest],
        stored: &'a dyn Arrays,
    ) -> Option<Self> {
        let Some(program) = case.program() else {
            let (_, buffer) = case.output_buffers().into_iter().find(|it| it.0 == name)?;
            return Some(Self { buffer, stored, texts: None });
        };
        let mut outputs = program.invocation.outputs.iter().enumerate();
        let (index, declared) = outputs.find(|it| it.1.name == name)?;
        if matches!(declared.format, Format::Text(_)) {
            let (texts, first) = (
                Reading::of_texts(declared, digests, &[outcome], stored),
                (*digests.first()?, None),
            );
            let is_alike = digests.iter().all(|&it| texts.form((it, None)) == texts.form(first));
            let buffer = texts.buffer(first);
            return is_alike.then_some(Self { buffer, stored, texts: Some(texts) });
        }
        let layout = outcome.program()?.layouts.get(index)?.first()?;
        let output = Some(Output { tolerance: declared.tolerance, ..Output::default() });
        let (element, count) = (layout.element, layout.count());
        Some(Self {
            buffer: Buffer { element, count, init: Init::Poison, output },
            stored,
            texts: None,
        })
    }

    /// If the output is a text, the lines that show this difference.
    pub fn lines(&self, difference: &Difference) -> Option<String> {
        self.texts.as_ref()?.line_of(difference)
    }

    pub fn arrays(&self) -> &dyn Arrays {
        self.texts.as_ref().map_or(self.stored, |it| it)
    }
}

/// How a text differs from an earlier one with other words. `None` unless both can be read.
pub(super) fn reworded(
    (case, name): (&Case, &str),
    outcome: &Outcome,
    [before, now]: [&[Digest]; 2],
    stored: &dyn Arrays,
) -> Option<String> {
    let outputs = &case.program().filter(|_| case.prints(name))?.invocation.outputs;
    let (declared, all) = (outputs.iter().find(|it| it.name == name)?, [before, now].concat());
    all.iter().try_for_each(|&it| stored.open(it).ok().map(drop))?;
    let texts = Reading::of_texts(declared, &all, &[outcome], stored);
    let mut pairs = now.iter().flat_map(|&now| before.iter().map(move |&was| [now, was]));
    let [now, was] = pairs.find(|it| texts.form((it[0], None)) != texts.form((it[1], None)))?;
    Some(texts.contrast((now, None), (was, None), "the baseline"))
}
