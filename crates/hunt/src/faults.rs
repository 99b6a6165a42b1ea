//! The distinct faults so far, and the forms that new kernels must not have.

use std::{collections::HashSet, sync::Arc};

use archsweep_generate::{Answered, Form, Kernel, Language};
use archsweep_model::{Fault, Status, words::count};

use crate::{company::Sighting, probe::Failures};

/// Of a case's name, which a long chain of operations would otherwise fill.
const MOST_NAME_BYTES: usize = 48;
/// A fault that was reduced so often has its key avoided, in all but one of so many kernels.
const FREQUENT: usize = 2;
const ONE_SPARED_IN: u64 = 32;
/// In a stored module, marks the line of the kernel that fails, unless that is the first.
const FAILING: &str = "*";

pub(crate) struct Found {
    /// `None` until the hunt ends, since a smaller kernel may take this one's place. One that an
    /// earlier hunt named stays as it is, so that a baseline knows it again.
    pub name: Option<String>,
    pub module: Sighting,
    /// Whether it fails only beside kernels that compute something. Its form is then not all that
    /// it takes, so no kernel is passed over for it, and no failure of a kernel alone is put down to it.
    pub needs_company: bool,
    /// Whether it is of C++, and right once `ptxas` alone does not optimise.
    pub is_of_back_end: bool,
    /// Empty for an earlier hunt's fault that is gone.
    pub failures: Failures,
    pub found_ms: Option<u64>,
    pub kernels: u64,
    /// Of all the reduced kernels that were taken for it.
    pub forms: Vec<Form>,
}

impl Found {
    pub fn new(module: Sighting, failures: Failures, found_ms: Option<u64>) -> Self {
        let (forms, needs_company) =
            (vec![Form::of(&module.failing().kernel)], module.companions() > 0);
        Self {
            name: None,
            module,
            needs_company,
            is_of_back_end: false,
            failures,
            found_ms,
            kernels: 1,
            forms,
        }
    }

    /// From [`Fault::stored`].
    pub fn restore(name: &str, stored: &str) -> Result<Self, String> {
        let answered = |text| {
            Kernel::from_stored(text)?.answered().ok_or("it has no single answer".to_owned())
        };
        let lines = || stored.split('\n');
        let place = lines().position(|it| it.starts_with(FAILING)).unwrap_or(0);
        let module = lines()
            .map(|it| it.trim_start_matches(FAILING))
            .map(answered)
            .collect::<Result<Vec<_>, _>>();
        let module = module.and_then(|all| {
            let is_mixed = all.iter().any(|it| it.kernel.language() != all[0].kernel.language());
            if is_mixed { Err("it mixes languages".to_owned()) } else { Ok(all) }
        });
        let kernels = module.map_err(|why| format!("cannot read the fault `{name}`: {why}"))?;
        Ok(Self {
            name: Some(name.to_owned()),
            kernels: 0,
            ..Self::new(Sighting { kernels, place }, <_>::default(), None)
        })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.module.failing().kernel
    }

    fn is_of(&self, language: Language, failures: &Failures) -> bool {
        self.kernel().language() == language && self.failures == *failures
    }
}

#[derive(Default)]
pub(crate) struct Faults {
    pub all: Vec<Found>,
    /// Shared with the threads that generate.
    pub avoided: Arc<Avoided>,
}

#[derive(Clone, Default)]
pub(crate) struct Avoided {
    forms: Vec<(Language, Form)>,
    /// Those of faults that keep coming in other forms, which would take all the time for reducing.
    keys: Vec<(Language, &'static str)>,
}

impl Avoided {
    /// Some kernels with such a key are still taken, since they can show other faults.
    pub fn has(&self, kernel: &Kernel, number: u64) -> bool {
        let (language, own) = (kernel.language(), Form::of(kernel));
        let is_spared = number.is_multiple_of(ONE_SPARED_IN);
        !is_spared && self.keys.iter().any(|it| it.0 == language && own.has(it.1))
            || self.forms.iter().any(|it| it.0 == language && own.contains(&it.1))
    }
}

impl Faults {
    pub fn avoid(&mut self, kernel: &Kernel) {
        Arc::make_mut(&mut self.avoided).forms.push((kernel.language(), Form::of(kernel)));
    }

    /// Counts a failing kernel to the fault whose form it has, if there is one.
    pub fn claim(
        &mut self,
        language: Language,
        form: &Form,
        failures: &Failures,
        needs_company: bool,
    ) -> bool {
        let mut alike = self
            .all
            .iter_mut()
            .filter(|it| it.needs_company == needs_company && it.is_of(language, failures));
        let known = alike.find(|it| it.forms.iter().any(|own| form.contains(own)));
        known.map(|it| it.kernels += 1).is_some()
    }

    /// Gives the place of its fault in `all`, and whether that is new.
    pub fn add(&mut self, mut new: Found, is_avoided: bool) -> (usize, bool) {
        let is_avoided = is_avoided && !new.needs_company;
        if is_avoided {
            self.avoid(new.kernel());
        }
        let is_like = |it: &Found| {
            it.is_of(new.kernel().language(), &new.failures)
                && (new.needs_company || !it.needs_company)
                && it.forms.iter().any(|own| own.is_like(&new.forms[0]))
        };
        let Some(place) = self.all.iter().position(is_like) else {
            self.all.push(new);
            return (self.all.len() - 1, true);
        };
        let known = &mut self.all[place];
        let size = |it: &Found| (it.module.kernels.len(), it.kernel().code().1);
        let may_change = known.name.is_none() && new.needs_company == known.needs_company;
        if may_change && size(&new) < size(known) {
            (known.module, known.is_of_back_end) = (new.module, new.is_of_back_end);
        }
        known.kernels += 1;
        if new.needs_company && !known.needs_company {
            return (place, false);
        }
        known.forms.append(&mut new.forms);
        if let (true, FREQUENT, Some(key)) = (is_avoided, known.forms.len(), known.forms[0].key()) {
            Arc::make_mut(&mut self.avoided).keys.push((known.kernel().language(), key));
        }
        (place, false)
    }

    /// The place of the fault of PTX that this new one of C++ has only reached from source.
    fn in_ptx(&self, found: &Found) -> Option<usize> {
        let key = Form::of(found.kernel()).key()?;
        let is_same = |it: &Found| {
            it.is_of(Language::Ptx, &found.failures)
                && !it.needs_company
                && Form::of(it.kernel()).key() == Some(key)
        };
        self.all.iter().position(is_same).filter(|_| found.is_of_back_end)
    }

    /// Each with the module of its case.
    pub fn named(&self) -> Vec<(Fault, &[Answered])> {
        let mut taken = HashSet::<_>::from_iter(self.all.iter().filter_map(|it| it.name.clone()));
        let mut name = |found: &Found| {
            let language = if found.kernel().language() == Language::Ptx { "ptx" } else { "cuda" };
            let is_crash = found.failures.iter().any(|it| it.1 == Status::BuildFailed);
            let form = Form::of(found.kernel()).name();
            let mut stem = format!("{language}_{}{form}", if is_crash { "crash_" } else { "" });
            stem.truncate(MOST_NAME_BYTES);
            let mut names =
                std::iter::once(stem.clone()).chain((2..).map(|it| format!("{stem}_{it}")));
            names.find(|it| taken.insert(it.clone())).unwrap_or_default()
        };
        let mut named = Vec::new();
        let in_ptx = Vec::from_iter(self.all.iter().map(|it| self.in_ptx(it)));
        for (own, found) in self.all.iter().enumerate().filter(|it| in_ptx[it.0].is_none()) {
            let from_source = Vec::from_iter(
                self.all.iter().zip(&in_ptx).filter(|it| *it.1 == Some(own)).map(|it| it.0),
            );
            let (mut code, instructions) = found.kernel().code();
            let Sighting { kernels, place } = &found.module;
            if found.needs_company {
                let others = count(found.module.companions(), "other kernel");
                code.insert_str(
                    0,
                    &format!("// Fails only beside {others}, which `repro` gives.\n"),
                );
            }
            for source in &from_source {
                code += "// CUDA C++ reaches it with:\n";
                code.extend(source.kernel().code().0.lines().map(|it| format!("//   {it}\n")));
            }
            let mut stored = Vec::from_iter(kernels.iter().map(|it| it.kernel.to_stored()));
            stored[*place].insert_str(0, if *place > 0 { FAILING } else { "" });
            let fault = Fault {
                case: found.name.clone().unwrap_or_else(|| name(found)),
                code,
                instructions,
                found_ms: found.found_ms,
                kernels: found.kernels + from_source.iter().map(|it| it.kernels).sum::<u64>(),
                stored: stored.join("\n"),
            };
            named.push((fault, &kernels[..]));
        }
        named
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A kernel that applies one operation to two words.
    fn found(language: &str, op: &str, toolkit: &str, is_of_back_end: bool) -> Found {
        let load = format!(r#"{{"load":{{"to":["word",0],"values":{:?}}}}}"#, [7; 32]);
        let compute = format!(
            r#"{{"compute":{{"op":["r:rr","{op}"],"to":["word",1],"from":[["word",0],["word",0]]}}}}"#
        );
        let stored = format!(
            r#"{{"language":"{language}","floor":75,"body":[{load},{compute},{{"store":["word",1]}}]}}"#
        );
        let module = Found::restore("", &stored).unwrap().module;
        let failures = [(toolkit.parse().unwrap(), Status::Ok)].into();
        Found { is_of_back_end, ..Found::new(module, failures, Some(0)) }
    }

    #[test]
    fn cuda_joins_a_fault_of_ptx_only_if_it_has_the_key_and_ptxas_is_shown_to_be_at_fault() {
        for (op, toolkit, is_of_back_end, is_same) in [
            ("__umulhi($1, $2)", "13.0", true, true),
            ("__umulhi($1, $2)", "13.0", false, false),
            ("__umulhi($1, $2)", "12.4", true, false),
            ("min($1, $2)", "13.0", true, false),
        ] {
            let mut faults = Faults::default();
            faults.add(found("cuda", op, toolkit, is_of_back_end), true);
            faults.add(found("ptx", "mul.hi.u32 $0, $1, $2", "13.0", false), true);
            let named = faults.named();
            assert_eq!(named.len(), if is_same { 1 } else { 2 }, "{op}");
            assert_eq!(named[named.len() - 1].0.code.contains("//   r_1 = __umulhi"), is_same);
        }
    }
}
