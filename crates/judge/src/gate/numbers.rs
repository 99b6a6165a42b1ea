//! One output of a case as arrays of numbers, whether a kernel wrote them or a program printed them.

use archsweep_compare::program::Reading;
use archsweep_model::{Arrays, Buffer, Case, Digest, Format, Init, Outcome, Output};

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

    pub fn arrays(&self) -> &dyn Arrays {
        self.texts.as_ref().map_or(self.stored, |it| it)
    }
}
