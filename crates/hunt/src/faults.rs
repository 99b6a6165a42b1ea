//! The distinct faults so far, and the forms that new kernels must not have.

use std::{collections::HashSet, sync::Arc};

use archsweep_generate::{Answered, Form, Kernel, Language};
use archsweep_model::{Fault, Status};

use crate::probe::Failures;

/// Of a case's name, which a long chain of operations would otherwise fill.
const MOST_NAME_BYTES: usize = 48;
/// A fault that was reduced so often has its key avoided, in all but one of so many kernels.
const FREQUENT: usize = 2;
const ONE_SPARED_IN: u64 = 32;

pub(crate) struct Found {
    /// `None` until the hunt ends, since a smaller kernel may take this one's place. One that an
    /// earlier hunt named stays as it is, so that a baseline knows it again.
    pub name: Option<String>,
    /// The first kernel is the one that fails.
    pub module: Vec<Answered>,
    /// Empty for an earlier hunt's fault that is gone.
    pub failures: Failures,
    pub found_ms: Option<u64>,
    pub kernels: u64,
    /// Of all the reduced kernels that were taken for it.
    pub forms: Vec<Form>,
}

impl Found {
    pub fn new(module: Vec<Answered>, failures: Failures, found_ms: Option<u64>) -> Self {
        let forms = vec![Form::of(&module[0].kernel)];
        Self { name: None, module, failures, found_ms, kernels: 1, forms }
    }

    /// From [`Fault::stored`].
    pub fn restore(name: &str, stored: &str) -> Result<Self, String> {
        let answered = |text| {
            Kernel::from_stored(text)?.answered().ok_or("it has no single answer".to_owned())
        };
        let module = stored.split('\n').map(answered).collect::<Result<Vec<_>, _>>();
        let module = module.and_then(|all| {
            let is_mixed = all.iter().any(|it| it.kernel.language() != all[0].kernel.language());
            if is_mixed { Err("it mixes languages".to_owned()) } else { Ok(all) }
        });
        let module = module.map_err(|why| format!("cannot read the fault `{name}`: {why}"))?;
        Ok(Self {
            name: Some(name.to_owned()),
            kernels: 0,
            ..Self::new(module, <_>::default(), None)
        })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.module[0].kernel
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
    pub fn claim(&mut self, language: Language, form: &Form, failures: &Failures) -> bool {
        let mut alike = self.all.iter_mut().filter(|it| it.is_of(language, failures));
        let known = alike.find(|it| it.forms.iter().any(|own| form.contains(own)));
        known.map(|it| it.kernels += 1).is_some()
    }

    /// Gives the place of its fault in `all`, and whether that is new.
    pub fn add(&mut self, mut new: Found, is_avoided: bool) -> (usize, bool) {
        if is_avoided {
            self.avoid(new.kernel());
        }
        let is_like = |it: &Found| {
            it.is_of(new.kernel().language(), &new.failures)
                && it.forms.iter().any(|own| own.is_like(&new.forms[0]))
        };
        let Some(place) = self.all.iter().position(is_like) else {
            self.all.push(new);
            return (self.all.len() - 1, true);
        };
        let known = &mut self.all[place];
        let size = |it: &Found| (it.module.len(), it.kernel().code().1);
        if known.name.is_none() && size(&new) < size(known) {
            known.module = new.module;
        }
        known.forms.append(&mut new.forms);
        known.kernels += 1;
        if let (true, FREQUENT, Some(key)) = (is_avoided, known.forms.len(), known.forms[0].key()) {
            Arc::make_mut(&mut self.avoided).keys.push((known.kernel().language(), key));
        }
        (place, false)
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
        for found in &self.all {
            let (code, instructions) = found.kernel().code();
            let fault = Fault {
                case: found.name.clone().unwrap_or_else(|| name(found)),
                code,
                instructions,
                found_ms: found.found_ms,
                kernels: found.kernels,
                stored: Vec::from_iter(found.module.iter().map(|it| it.kernel.to_stored()))
                    .join("\n"),
            };
            named.push((fault, &found.module[..]));
        }
        named
    }
}
