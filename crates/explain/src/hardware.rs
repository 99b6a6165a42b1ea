//! Tells a GPU's own arithmetic from its driver's compiler, where one PTX gives two results.

use archsweep_model::{Arch, Cause, DeviceClass, Openness};

use crate::{
    change::Step,
    claim::{Claim, Notes},
    comparer::Comparer,
    hazards,
    setup::{Setup, UNOPTIMISED},
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
};

impl<'a> Step<'_, 'a> {
    /// Where the reference executor has the tensor cores of both, and they give the two results.
    pub fn by_modelled_hardware(&self, notes: &mut Notes) -> Option<Claim<'a>> {
        let [a, b] = self.ends.each_ref().map(|end| end.setup.capability);
        let (a, b) = a.zip(b).filter(|(a, b)| a != b)?;
        let is_reproduced =
            (0..2).all(|it| self.comparer.agree(&self.ends[it], &self.references[it]));
        if !(self.change.is_behind_ptx() && self.are_clean() && is_reproduced) {
            return None;
        }
        let observed = self.comparer.tell(&self.references[0], &self.references[1]);
        notes.add(
            &[],
            format!("one PTX on the CPU, with the arithmetic of {a} and of {b}"),
            observed,
        );
        notes.rule_out(&[Cause::ArchPath, Cause::Miscompile]);
        let what =
            format!("the tensor cores of compute capabilities {a} and {b} round sums differently");
        let summary = format!("{what}, as PTX allows: the same PTX gives each its own result.");
        let claim = Claim::new(Cause::HardwareArithmetic, notes, summary)
            .then("Keep to one generation where results must repeat.")
            .or_tolerate(self.is_close());
        Some(Claim { root: Some(what), ..claim })
    }

    pub fn hardware(&self, is_watched: bool, notes: &mut Notes) -> Wait<Option<Claim<'a>>> {
        let [Some(a), Some(b)] = self.ends.each_ref().map(|end| end.setup.class.as_ref()) else {
            return Ok(None);
        };
        let reference = &self.references[0];
        let is_left_open = match reference.outcome.kernel().open {
            Some(_) => {
                hazards::is_open(reference, Openness::Approximate)
                    && hazards::order_of(reference).is_none()
            }
            None => {
                self.is_close()
                    && (is_watched
                        || self
                            .comparer
                            .trials
                            .ptx_has(&self.ends[0], &["mma", "wmma", "wgmma", "approx"])
                            == Some(true))
                    && self.comparer.trials.ptx_has(&self.ends[0], &["atom", "red"]) != Some(true)
            }
        };
        if !self.change.is_behind_ptx() || a.name == b.name || !is_left_open {
            return Ok(None);
        }
        // With one toolkit's back end for both GPUs, the drivers have no part in the code.
        if a.driver != b.driver && self.ends[0].setup.is_jit() && self.ends[0].artifact.is_some() {
            let assembled =
                self.ends.each_ref().map(|end| assembled(self.comparer.trials, end, [a, b]));
            if let [Some(a), Some(b)] = assembled {
                let [a, b] =
                    trials::both([self.comparer.trials.run(&a), self.comparer.trials.run(&b)])?;
                notes.add(
                    &[&a, &b],
                    format!("the same PTX through {} for both", a.setup.back_end()),
                    self.comparer.tell(&a, &b),
                );
                if self.comparer.agree(&a, &b) {
                    notes.rule_out(&[Cause::HardwareArithmetic]);
                    notes.lack("Ship cubins, or give both GPUs one driver: the drivers' compilers make the difference.");
                }
                if !self.comparer.differ(&a, &b) {
                    return Ok(None);
                }
            } else {
                notes.lack("Give both GPUs one driver, or offer a toolkit with ptxas for both, to tell the driver from the GPU.");
                return Ok(None);
            }
        }
        if !self.survives(UNOPTIMISED, Setup::unoptimised, notes)? {
            return Ok(None);
        }
        notes.rule_out(&[Cause::ArchPath]);
        let what =
            format!("{} and {} compute approximate instructions differently", a.name, b.name);
        let summary = format!("{what}, as PTX allows: the same PTX gives each its own result.");
        let claim = Claim::new(Cause::HardwareArithmetic, notes, summary)
            .then("Use correctly rounded operations in place of approximate and tensor ones.")
            .or_tolerate(self.is_close());
        Ok(Some(Claim { root: Some(what), ..claim }))
    }
}

/// Its PTX as a cubin for its own GPU, by the newest back end that targets both classes.
fn assembled(trials: &CaseTrials, seen: &Observation, classes: [&DeviceClass; 2]) -> Option<Setup> {
    let offers = trials.resources.compilers.iter().filter(|offer| {
        let fits = |class: &&DeviceClass| {
            offer.capabilities.contains(&class.compute_capability)
                && offer.id.release.major <= class.driver_cuda.major
        };
        offer.assembles_ptx && classes.iter().all(fits)
    });
    let compiler = offers.map(|offer| &offer.id).max()?;
    let (artifact, class) = (seen.kernel()?, seen.setup.class.as_ref()?);
    let arch = Some(Arch::real(class.compute_capability));
    Some(seen.setup.with_ptx(artifact, &artifact.ptx).with_arch(arch).with_compiler(compiler))
}
