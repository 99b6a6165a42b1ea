//! Chooses the kind of machine that builds a program for a device.

use archsweep_model::{CompilerId, CompilerOffer, Device, Platform};

/// The newest platform that has both compilers and whose executables run beside `device`.
pub(super) fn platform(
    offers: &[CompilerOffer],
    nvcc: &CompilerId,
    host_compiler: Option<&str>,
    device: &Device,
) -> Result<Platform, String> {
    let systems = offers.iter().filter(|it| it.id == *nvcc).filter_map(|it| it.system.as_ref());
    let equipped = systems.clone().filter(|system| {
        host_compiler.is_none_or(|name| system.host_compilers.iter().any(|it| it.name == name))
    });
    let release = nvcc.release;
    if let Some(name) = host_compiler.filter(|_| equipped.clone().next().is_none()) {
        let mut known =
            Vec::from_iter(systems.flat_map(|it| &it.host_compilers).map(|it| &*it.name));
        known.sort_unstable();
        known.dedup();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        return Err(format!(
            "no builder with toolkit {release} has the host compiler `{name}` (on offer: {known})"
        ));
    }
    let host = device.platform.ok_or("the device's agent is too old to run programs")?;
    equipped.filter_map(Platform::of).filter(|&it| host.runs(it)).max().ok_or_else(|| {
        format!(
            "no builder with toolkit {release} can build for {host}: it needs the same CPU \
             architecture and no newer glibc"
        )
    })
}
