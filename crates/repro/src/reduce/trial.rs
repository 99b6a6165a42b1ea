//! Runs a candidate's sides on the local fleet: on reference devices first, then on the GPU.

use std::sync::Arc;

use archsweep_client::Remote;
use archsweep_loader::{Bundle, bundle::Blob};
use archsweep_model::{Body, Case, DeviceKind, Matrix, Request, Requires, Status, Suite};
use archsweep_store::Blobs;

use super::{
    candidate::Candidate,
    signature::{Observer, Signature},
};
use crate::{ReproError, Reproducer, Side, Sign};

/// A candidate that runs this many times longer than the original is taken to loop for ever.
const PATIENCE: u64 = 10;
const LEAST_TIMEOUT_MS: u64 = 300;
/// The CPU needs longer than the GPU that the case's own timeout was meant for.
const FIRST_TIMEOUT_MS: u64 = 120_000;

pub(super) struct Bench {
    fleet: Remote,
    blobs: Blobs,
    sides: Vec<Side>,
    sign: Sign,
    repeats: u32,
    /// Whether this machine has the GPUs that the sides ran on, and they ran on any.
    has_gpus: bool,
    timeout_ms: u64,
    pub compared: Vec<String>,
}

/// Each list has the actual side and then the control, if there is one.
#[derive(Clone)]
pub(super) struct Trial {
    pub reference: Vec<Side>,
    /// On a GPU where the side has one, and otherwise the same as `reference`.
    pub mains: Vec<Side>,
}

impl Bench {
    pub async fn new(
        reproducer: &Reproducer,
        fleet: Remote,
        blobs: Blobs,
    ) -> Result<Self, ReproError> {
        let sides = Vec::from_iter(reproducer.sides().map(|it| it.1.clone()));
        let devices = Vec::from_iter(fleet.fleet().await?.into_iter().flat_map(|it| it.devices));
        let is_here = |side: &Side| {
            let wanted = (side.class.kind, side.class.compute_capability);
            devices.iter().any(|it| (it.class.kind, it.class.compute_capability) == wanted)
        };
        let timeout_ms = reproducer.kernel.launch.timeout_ms;
        let hangs = reproducer.sign == Sign::Failure(Status::Timeout);
        Ok(Self {
            has_gpus: reproducer.ran_on_gpu() && sides.iter().all(is_here),
            fleet,
            blobs,
            sides,
            sign: reproducer.sign,
            repeats: reproducer.case.matrix.repeats,
            timeout_ms: if hangs { timeout_ms } else { timeout_ms.max(FIRST_TIMEOUT_MS) },
            compared: reproducer.compared.iter().map(|it| it.0.clone()).collect(),
        })
    }

    /// Runs the original, which sets what every candidate must show and how long it may take.
    pub async fn calibrate(
        &mut self,
        original: &Candidate,
    ) -> Result<(Trial, Signature), ReproError> {
        let refuse = |why: String| Err(ReproError::Irreducible(why));
        let trial = self.run(original, self.has_gpus).await?;
        let hangs = self.sign == Sign::Failure(Status::Timeout);
        for side in trial.reference.iter().chain(&trial.mains) {
            let status = side.outcome.status;
            if matches!(status, Status::NotRun | Status::Unsupported)
                || (status == Status::Timeout && !hangs)
            {
                let reason = side.outcome.reason.as_deref().unwrap_or_default();
                return refuse(format!(
                    "every step is checked on {}, where it does not run: {reason}",
                    side.machine()
                ));
            }
        }
        let signature = self.signature(original, &trial)?;
        if !signature.shows(self.sign) {
            let gpu = self.sides.iter().find(|it| !it.is_reference()).filter(|_| !self.has_gpus);
            return refuse(match gpu {
                Some(side) => format!(
                    "reference devices do not show the problem; run this on a machine with its GPU ({})",
                    side.machine()
                ),
                None if self.sign == Sign::Difference => {
                    "here the kernel agrees with its control and with the \
                    reference executor, and a changed kernel cannot be held to an expected output"
                        .to_owned()
                }
                None => "the problem does not show on this machine".to_owned(),
            });
        }
        if signature.is_noisy(self.sign) {
            return refuse(
                "the output varies between launches, which would pass for the difference"
                    .to_owned(),
            );
        }
        if !hangs {
            let times = trial.reference.iter().chain(&trial.mains).map(|it| it.outcome.device_us);
            self.timeout_ms = (times.max().unwrap_or(0) * PATIENCE / 1000)
                .clamp(LEAST_TIMEOUT_MS, self.timeout_ms);
        }
        Ok((trial, signature))
    }

    /// The trial, if it shows what is wanted. Only what is sound on the CPU reaches the GPU.
    pub async fn check(
        &self,
        candidate: &Candidate,
        wanted: &Signature,
    ) -> Result<Option<Trial>, ReproError> {
        if archsweep_suite::validate(&self.suite(candidate, false)).is_err() {
            return Ok(None);
        }
        let mut trial = self.run(candidate, false).await?;
        if self.has_gpus {
            trial.mains.clear();
            if !self.signature(candidate, &trial)?.keeps(wanted) {
                return Ok(None);
            }
            trial = self.run(candidate, true).await?;
        }
        Ok(self.signature(candidate, &trial)?.keeps(wanted).then_some(trial))
    }

    fn signature(&self, candidate: &Candidate, trial: &Trial) -> Result<Signature, ReproError> {
        let launch = &candidate.kernel.launch;
        Observer { launch, compared: &self.compared, sign: self.sign, blobs: &self.blobs }
            .signature(trial)
    }

    fn suite(&self, candidate: &Candidate, on_gpu: bool) -> Suite {
        let case = |(index, side): (usize, &Side)| {
            let capabilities = vec![side.class.compute_capability];
            let matrix = Matrix {
                toolkits: side.compiler.as_ref().map(|it| vec![it.release]),
                targets: vec![side.target],
                compute_capabilities: Some(capabilities),
                repeats: self.repeats,
                flags: vec![side.flags.clone()],
                ..Matrix::default()
            };
            let mut kernel = candidate.kernel.clone();
            kernel.compiler = side.compiler.as_ref().map(|it| it.compiler);
            Arc::make_mut(&mut kernel.launch).timeout_ms = self.timeout_ms;
            let (name, origin) = (format!("side-{index}"), "reduction".to_owned());
            Case {
                name,
                origin,
                matrix: Arc::new(matrix),
                requires: Requires::default(),
                body: Body::Kernel(kernel),
            }
        };
        let cases = self.sides.iter().enumerate().map(case).collect();
        Suite {
            name: "reduction".to_owned(),
            cases,
            rejected: Vec::new(),
            request: Request {
                reference: (!on_gpu).then(Vec::new),
                explain_budget_ms: None,
                ..Request::default()
            },
        }
    }

    async fn run(&self, candidate: &Candidate, on_gpu: bool) -> Result<Trial, ReproError> {
        let blobs =
            candidate.blobs.iter().map(|(digest, it)| (*digest, Blob::Memory(Arc::clone(it))));
        let bundle = Bundle { suite: self.suite(candidate, on_gpu), blobs: blobs.collect() };
        let id = self.fleet.submit(&bundle).await?;
        self.fleet.follow(&id, &mut |_| {}).await?;
        let results = self.fleet.fetch(&id).await?.results;
        let arrays = Vec::from_iter(results.cells.iter().flat_map(|it| it.outcome.arrays()));
        self.fleet.download(&arrays, &self.blobs).await?;

        let mut trial = Trial { reference: Vec::new(), mains: Vec::new() };
        for (case, recorded) in (0..).zip(&self.sides) {
            let cells = (0..).zip(&results.plan.cells).filter(|(_, it)| it.case == case);
            let sides = Vec::from_iter(cells.map(|(id, _)| Side::of(&results, id)));
            // Of two GPUs with one capability, the recorded model is the better.
            let best = |kind| {
                let of_kind = sides.iter().filter(|it| it.class.kind == kind);
                of_kind.min_by_key(|it| it.class.name != recorded.class.name).cloned()
            };
            let reference = best(DeviceKind::Reference).ok_or_else(|| {
                ReproError::Irreducible(format!(
                    "no reference device here takes {}",
                    recorded.toolkit()
                ))
            })?;
            let on_gpu = best(DeviceKind::Gpu).filter(|_| !recorded.is_reference());
            trial.mains.push(on_gpu.unwrap_or_else(|| reference.clone()));
            trial.reference.push(reference);
        }
        Ok(trial)
    }
}
