//! CUDA's math functions, each in single and double precision.

mod bounded;
mod exact;
mod fast;
mod oracle;

use archsweep_model::Release;

use crate::{
    kernel::{Bound, Kernel},
    real::Real,
    values::Domain,
};

pub(crate) fn kernels(oldest: Option<Release>) -> Vec<Kernel> {
    let parts = [
        bounded::kernels(oldest),
        exact::kernels::<f32>(),
        exact::kernels::<f64>(),
        fast::kernels(),
    ];
    parts.into_iter().flatten().collect()
}

/// C's name for the function of this precision.
fn spelled<T: Real>(function: &str) -> String {
    format!("{function}{}", if T::TYPE.size() == 4 { "f" } else { "" })
}

#[derive(Clone, Copy)]
pub(crate) enum Oracle {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Of(usize, fn(&[f64]) -> f64),
}

impl Oracle {
    fn operands(self) -> usize {
        match self {
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Of(operands, _) => operands,
        }
    }

    /// The call of a function with these operands.
    pub fn call(self, function: &str) -> String {
        format!("out[i] = {function}({});", ["x", "y", "z", "w"][..self.operands()].join(", "))
    }

    /// A kernel whose statements write `out`, which is held to this oracle.
    pub fn kernel<T: Real>(
        self,
        name: String,
        statements: &str,
        domain: Domain,
        bound: Bound,
    ) -> Kernel {
        let rows = domain.rows::<T>(self.operands());
        let right = rows.iter().map(|row| {
            T::narrow(match self {
                Self::Unary(function) => function(row[0].wide()),
                Self::Binary(function) => function(row[0].wide(), row[1].wide()),
                Self::Of(operands, function) => function(&row.map(T::wide)[..operands]),
            })
        });
        Kernel::each(name, &rows, statements).output("out", right).within(bound)
    }

    fn function<T: Real>(self, function: &str, domain: Domain, bound: Bound) -> Kernel {
        let function = spelled::<T>(function);
        self.kernel::<T>(format!("math_{function}"), &self.call(&function), domain, bound)
    }
}
