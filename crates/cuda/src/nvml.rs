//! What the management library tells of a GPU and CUDA does not. It may be absent, or refuse.

use std::sync::LazyLock;

use archsweep_model::Details;
use nvml_wrapper::{
    Nvml,
    enum_wrappers::device::{EccCounter, MemoryError},
};

/// Never unloaded, since the library starts threads of its own.
static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());

/// For a MIG slice, those of the board that it is cut from.
pub(super) fn details(uuid: &str) -> Option<Details> {
    let own = NVML.as_ref()?.device_by_uuid(uuid).ok()?;
    let board = if uuid.starts_with("MIG-") { own.mig_parent_device().ok()? } else { own };
    let errors = |kind| board.total_ecc_errors(kind, EccCounter::Aggregate).ok();
    Some(Details {
        vbios: board.vbios_version().ok(),
        ecc_corrected: errors(MemoryError::Corrected),
        ecc_uncorrected: errors(MemoryError::Uncorrected),
        ..Details::default()
    })
}
