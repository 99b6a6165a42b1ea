//! Runs cells on an NVIDIA GPU. Only a worker process ever gets here.

mod checker;
mod copies;
mod device;
mod driver;
mod failure;
mod filler;
mod fixed;
mod kernel;
mod loaded;
mod memory;
mod meter;
mod module;
mod mps;
pub mod nvml;
pub mod probe;
mod textures;

use std::{cell::OnceCell, env, process, time::Instant};

use archsweep_launcher::{
    Context, Executed, Executor, Failure, Inputs, Layout, Patterns, Phase,
    limits::{
        Limits, {self},
    },
    {self},
};
use archsweep_model::{Device, Execution, Outcome, Status, Usage, arguments};

use crate::{
    checker::Checker,
    driver::{Code, Driver},
    filler::Filler,
    kernel::{Kernel, Parameters},
    loaded::Loaded,
    memory::Memory,
    meter::Meter,
    module::Loadable,
    nvml::Watch,
    textures::Textures,
};

pub struct Gpu {
    driver: &'static Driver,
    limits: Limits,
    memory: Memory,
    meter: Meter,
    /// Compiled for the first kernel that uses shared memory.
    filler: Option<Filler>,
    /// Compiled and tried for the first large buffer. With none, the host does its work.
    checker: OnceCell<Option<Checker>>,
    inputs: Inputs,
    watch: Watch,
}

impl Executor for Gpu {
    fn candidates() -> Vec<Result<String, String>> {
        nvml::candidates()
    }

    fn devices() -> Result<Vec<Device>, String> {
        let mut all = device::find(Driver::get()?)?;
        for device in &mut all {
            device.details.unusable_neighbours.extend(nvml::unlisted_slices(&device.uuid));
        }
        Ok(all)
    }

    fn open(index: usize, device: &Device) -> Result<Self, String> {
        let (driver, watch) = (Driver::get()?, Watch::begin(&device.uuid));
        let open = || -> Result<_, Code> {
            let handle = device::Handle::at(driver, index as _)?;
            handle.make_current()?;
            let (limits, memory) = (handle.limits()?, Memory::new(driver)?);
            Ok((limits, memory, Meter::new(driver, handle.threads_per_multiprocessor()?)?))
        };
        let (limits, memory, meter) =
            open().map_err(|code| format!("{code}{}", watch.health().remark))?;
        if device.details.is_under_mps {
            mps::check(&device.class)?;
        }
        let (checker, inputs) = (OnceCell::new(), Inputs::default());
        Ok(Self { driver, limits, memory, meter, filler: None, checker, inputs, watch })
    }

    fn execute(&mut self, execution: &Execution, context: &Context) -> Executed {
        let began = Instant::now();
        let mut executed = self.run(execution, context).unwrap_or_else(|failure| {
            // The next cell must find nothing queued, and a context that works.
            let waited = if failure.spent { Ok(()) } else { memory::synchronize(self.driver) };
            waited.map_or_else(failure::unexpected, |()| failure).into()
        });
        let outcome = &mut executed.outcome;
        // A failing GPU reports a kernel's faults too.
        if let Some(reason) =
            outcome.reason.clone().filter(|_| executed.spent && outcome.outputs.is_empty())
        {
            let health = self.watch.health();
            if health.has_failed || outcome.is_machines_fault() {
                *outcome = Outcome::of_machine(format!("{reason}{}", health.remark));
            }
        }
        executed.outcome.device_us = began.elapsed().as_micros() as u64;
        executed
    }
}

impl Gpu {
    fn run(&mut self, execution: &Execution, context: &Context) -> Result<Executed, Failure> {
        let Execution { artifact, launch, repeats, mode } = execution;
        let layout = match mode.sanitizer {
            Some(tool) => Layout::for_sanitizer(launch, tool),
            None => Layout { only_digests: mode.only_digests, ..Layout::of(launch) },
        };
        arguments::check(launch, artifact)
            .and_then(|()| self.limits.check(launch, layout.arena_bytes))
            .map_err(|reason| Failure::new(Status::LaunchFailed, reason))?;

        // The arena first: that of an earlier cell may leave no room for the image.
        let areas = self.memory.place(&layout)?;
        let image = Loadable::read(self.driver, &artifact.image, context.blobs)?;
        let kernel = Kernel::load(self.driver, &image, execution, &self.limits)?;
        if kernel.uses_shared && mode.sanitizer.is_none() && self.filler.is_none() {
            self.filler = Some(Filler::load(self.driver, &self.limits)?);
        }
        let large = layout.slots.iter().filter(|it| it.is_large() && mode.sanitizer.is_none());
        // Scratch memory lasts for one cell, so that it takes no room from the next.
        let checking = large.map(|slot| slot.data.len).max().and_then(|longest| {
            let checker =
                self.checker.get_or_init(|| load_checker(self.driver, &self.limits, context));
            checker.as_ref()?.begin(longest).ok()
        });
        let (resources, threads) = (kernel.resources, limits::threads(launch) as u32);
        let blocks = kernel.function.resident_blocks(threads, launch.shared_bytes).ok();
        let occupancy = blocks.and_then(|blocks| self.meter.occupancy(blocks, threads));
        let address = |region: usize| areas.bases[region] + layout.slots[region].data.offset;
        let textures = Textures::new(self.driver, &launch.textures, address)?;
        let launches = launch.launches(*repeats);
        self.meter.begin(launches);
        let mut loaded = Loaded {
            driver: self.driver,
            limits: &self.limits,
            memory: &mut self.memory,
            meter: &mut self.meter,
            filler: self.filler.as_ref().filter(|_| kernel.uses_shared),
            checking,
            context,
            execution,
            image: &image,
            parameters: Parameters::new(execution, &layout, &areas.bases),
            textures,
            areas,
            kernel: Some(kernel),
            is_running: false,
        };
        let patterns = Patterns { first: mode.first_pattern, fixed_shared: mode.fixed_shared };
        let result = archsweep_launcher::run(
            &mut loaded,
            &layout,
            launches,
            patterns,
            &mut self.inputs,
            context,
        );
        let mut executed = result.unwrap_or_else(|failure| loaded.settle(failure).into());
        let time_ns = loaded.meter.least_ns().filter(|_| mode.sanitizer.is_none());
        executed.outcome.kernel_mut().resources = Some(resources);
        *executed.outcome.usage_mut() = Usage { occupancy, time_ns };
        executed.spent |= image.uses_heap();
        Ok(executed)
    }
}

fn load_checker(driver: &'static Driver, limits: &Limits, context: &Context) -> Option<Checker> {
    if env::var_os(CHECKS_VARIABLE).is_some_and(|it| it == "0") {
        return None;
    }
    (context.enter)(Phase::SelfTest);
    // A fault of the kernels spoils the context. The agent warns, and starts a worker without them.
    let checker = Checker::load(driver, limits).unwrap_or_else(|reason| {
        eprintln!("{reason}");
        process::exit(1)
    });
    (context.enter)(Phase::Loading);
    Some(checker)
}

/// Set to `0`, it leaves all hashing and guard bands to the host.
pub const CHECKS_VARIABLE: &str = "ARCHSWEEP_DEVICE_CHECKS";
