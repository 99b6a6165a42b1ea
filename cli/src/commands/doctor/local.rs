//! The checks of this machine: its home, toolkits, driver and GPUs.

use std::{
    collections::BTreeSet,
    env, fs,
    io::{Read, Seek, Write},
    sync::Arc,
};

use anyhow::Result;
use archsweep_agent::{Agent, Settings};
use archsweep_model::{CompilerOffer, Device, DeviceKind};
use archsweep_store::Home;
use archsweep_toolchain::Toolchain;
use bytesize::ByteSize;
use tracing::{Level, instrument::WithSubscriber};

use super::{Check, Grade};
use crate::machine::Machine;

const LITTLE_ROOM: ByteSize = ByteSize::gib(1);

pub fn home(machine: &Machine) -> Check {
    let path = machine.home.path();
    let write = || -> Result<_> {
        fs::create_dir_all(path)?;
        let mut file = tempfile::tempfile_in(path)?;
        file.write_all(b"archsweep")?;
        file.sync_all()?;
        Ok(ByteSize(machine.home.free_bytes()?))
    };
    let shown = path.display();
    match write() {
        Ok(free) if free >= LITTLE_ROOM => Check::ok("home", format!("{shown}, {free} free")),
        Ok(free) => {
            let remedy = "Make room, or set `keep_size` in the coordinator's settings.";
            Check::new(Grade::Note, "home", format!("{shown} has only {free} free"), remedy)
        }
        Err(error) => {
            let remedy = "Set ARCHSWEEP_HOME to a folder with room that this user may write to.";
            Check::new(Grade::Fault, "home", format!("cannot write in {shown}: {error}"), remedy)
        }
    }
}

pub fn toolkits(machine: &Machine, if_none: Grade, checks: &mut Vec<Check>) -> Vec<CompilerOffer> {
    let toolchain = Toolchain::discover(&machine.search());
    let offers = toolchain.offers();
    checks.extend(offers.iter().map(|CompilerOffer { id, location, .. }| {
        Check::ok("toolkit", format!("{} {} in {location}", id.compiler, id.version))
    }));
    let remedy = "Runs go without it. Mend it, or `archsweep toolkit install VERSION` for another.";
    let broken = toolchain.problems().iter();
    checks.extend(broken.map(|problem| Check::new(if_none, "toolkit", problem, remedy)));
    if offers.is_empty() {
        let remedy = "To build here, run `archsweep toolkit install 12.4`, or set CUDA_HOME.";
        checks.push(Check::new(if_none, "toolkit", "none was found", remedy));
    }
    offers
}

/// Opens each GPU as an agent does.
pub async fn devices(
    machine: &Machine,
    if_none: Grade,
    checks: &mut Vec<Check>,
) -> Result<Vec<Device>> {
    // In a home of its own, so that a fault of the real one does not pass for the driver's.
    let folder = archsweep_toolchain::temporary_folder()?;
    let home = Home::at(folder.path().to_owned());
    let settings = Settings { home, build_slots: Some(0), ..machine.agent_settings("", "") };
    // An agent goes on without a GPU that fails to open, and tells only its log.
    let mut log = Arc::new(tempfile::tempfile()?);
    let warnings = tracing_subscriber::fmt().with_max_level(Level::WARN).with_writer(log.clone());
    let warnings = warnings.with_ansi(false).without_time().with_level(false).with_target(false);
    let agent = Agent::start(settings).with_subscriber(warnings.finish()).await?;

    let devices = agent.offer().devices.clone();
    let drivers = BTreeSet::from_iter(devices.iter().map(|Device { class, .. }| {
        format!("{}, for CUDA up to {}", class.driver, class.driver_cuda)
    }));
    checks.extend(drivers.into_iter().map(|driver| Check::ok("driver", driver)));
    checks.extend(devices.iter().map(|Device { class, uuid, .. }| {
        Check::ok("device", format!("{}, {}, {uuid}", class.name, class.compute_capability))
    }));
    let mut warned = String::new();
    log.rewind()?;
    log.read_to_string(&mut warned)?;
    let remedy = "`nvidia-smi -q` shows whether another process holds it or it has errors.";
    checks.extend(warned.lines().map(|it| Check::new(Grade::Fault, "device", it.trim(), remedy)));
    if let Some(reason) = agent.no_device_reason() {
        let hidden = env::var("CUDA_VISIBLE_DEVICES");
        let hidden = hidden.map(|it| format!("CUDA_VISIBLE_DEVICES is {it:?}. "));
        let remedy = format!(
            "{}To use a GPU here, `nvidia-smi` must work for this user.\n\
             With none, `--reference` runs kernels on the CPU.",
            hidden.unwrap_or_default()
        );
        checks.push(Check::new(if_none, "driver", format!("no GPU: {reason}"), &remedy));
    }
    Ok(devices)
}

/// For each class of GPU, whether some toolkit builds code that it and its driver take.
pub fn fit(devices: &[Device], compilers: &[CompilerOffer]) -> Vec<Check> {
    let classes = BTreeSet::from_iter(devices.iter().map(|device| &device.class));
    let gpus = classes.into_iter().filter(|class| class.kind == DeviceKind::Gpu);
    let checks = gpus.map(|class| {
        let (capability, cuda) = (class.compute_capability, class.driver_cuda);
        let fitting = compilers
            .iter()
            .filter(|it| it.capabilities.contains(&capability) && it.id.release.major <= cuda.major);
        let releases = BTreeSet::from_iter(fitting.map(|it| it.id.release));
        let releases = Vec::from_iter(releases.iter().map(ToString::to_string)).join(", ");
        if !releases.is_empty() {
            return Check::ok("fit", format!("{}: CUDA {releases}", class.name));
        }
        let seen = format!("no toolkit builds for {} with driver {}", class.name, class.driver);
        let remedy = format!(
            "Install one that targets sm_{} and is no newer than CUDA {cuda}, or update the driver.",
            capability.number()
        );
        Check::new(Grade::Fault, "fit", seen, &remedy)
    });
    checks.collect()
}
