//! Floating-point instructions.

mod approximate;
mod arithmetic;
mod sign;
mod soft;

pub(super) use sign::extreme;

use super::{
    Operation,
    form::Form,
    format::{Float, HALF, SINGLE},
    operation::Values,
    types::pack,
};

impl Float {
    /// Takes `.ftz`, where the type has it.
    fn flushes(self, form: &mut Form) -> bool {
        matches!(self.format, HALF | SINGLE) && form.flag("ftz")
    }

    /// Applies `function` to each element, flushing its operands and result if asked.
    fn elementwise(
        self,
        sources: usize,
        flushes: bool,
        function: impl Fn(Values) -> u64 + Send + Sync + 'static,
    ) -> Operation {
        self.elementwise_boxed(sources, flushes, Box::new(function))
    }

    fn elementwise_boxed(
        self,
        sources: usize,
        flushes: bool,
        function: Box<dyn Fn(Values) -> u64 + Send + Sync>,
    ) -> Operation {
        let flush = move |bits| self.format.flush_if(flushes, bits);
        Operation::sparse(self.ty(), &vec![self.ty(); sources], move |values| {
            pack(self.count, self.format.bits(), |index| {
                flush(function(values.map(|bits| flush(self.element(bits, index)))))
            })
        })
    }
}

pub(super) fn decode(form: &mut Form) -> Option<Operation> {
    let float = form.take(Float::named)?;
    match form.opcode {
        "abs" | "neg" => sign::change(form, float),
        "copysign" => sign::copy(float),
        "min" | "max" => sign::min_max(form, float),
        "testp" => sign::classify(form, float),
        _ if form.has("approx") || form.has("full") => approximate::decode(form, float),
        _ => arithmetic::decode(form, float),
    }
}
