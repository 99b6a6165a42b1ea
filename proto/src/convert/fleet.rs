//! Offers, devices and compilers.

use archsweep_model::{
    CompilerId, CompilerOffer, Details, Device, DeviceClass, HostCompiler, Offer, System, Tools,
};

use super::{all, each, required, word};
use crate::{WireError, v1};

impl From<Offer> for v1::Offer {
    fn from(Offer { host, devices, compilers, build_slots, tools, system }: Offer) -> Self {
        let Tools { sanitizer, disassembler } = tools;
        let System { cpu, glibc, host_compilers } = system;
        Self {
            host,
            devices: each(devices),
            compilers: each(compilers),
            build_slots,
            sanitizer,
            disassembler,
            cpu,
            glibc,
            host_compilers: each(host_compilers),
        }
    }
}

impl TryFrom<v1::Offer> for Offer {
    type Error = WireError;

    fn try_from(wire: v1::Offer) -> Result<Self, WireError> {
        let v1::Offer {
            host,
            devices,
            compilers,
            build_slots,
            sanitizer,
            disassembler,
            cpu,
            glibc,
            host_compilers,
        } = wire;
        let system = System { cpu, glibc, host_compilers: each(host_compilers) };
        let tools = Tools { sanitizer, disassembler };
        Ok(Self {
            host,
            devices: all(devices)?,
            compilers: all(compilers)?,
            build_slots,
            tools,
            system,
        })
    }
}

impl From<HostCompiler> for v1::HostCompiler {
    fn from(HostCompiler { name, version, location }: HostCompiler) -> Self {
        Self { name, version, location }
    }
}

impl From<v1::HostCompiler> for HostCompiler {
    fn from(v1::HostCompiler { name, version, location }: v1::HostCompiler) -> Self {
        Self { name, version, location }
    }
}

impl From<Device> for v1::Device {
    fn from(Device { class, uuid, host, memory_bytes, platform: _, details }: Device) -> Self {
        let Details { pool, job, vbios, ecc_corrected, ecc_uncorrected } = *details;
        let DeviceClass { kind, compute_capability, name, driver, driver_cuda } = class;
        Self {
            kind: kind.to_string(),
            compute_capability: compute_capability.to_string(),
            name,
            driver,
            driver_cuda: driver_cuda.to_string(),
            uuid,
            host,
            memory_bytes,
            pool,
            job,
            vbios,
            ecc_corrected,
            ecc_uncorrected,
        }
    }
}

impl TryFrom<v1::Device> for Device {
    type Error = WireError;

    fn try_from(wire: v1::Device) -> Result<Self, WireError> {
        let class = DeviceClass {
            kind: word(&wire.kind)?,
            compute_capability: word(&wire.compute_capability)?,
            name: wire.name,
            driver: wire.driver,
            driver_cuda: word(&wire.driver_cuda)?,
        };
        Ok(Self {
            class,
            uuid: wire.uuid,
            host: wire.host,
            memory_bytes: wire.memory_bytes,
            platform: None,
            details: Box::new(Details {
                pool: wire.pool,
                job: wire.job,
                vbios: wire.vbios,
                ecc_corrected: wire.ecc_corrected,
                ecc_uncorrected: wire.ecc_uncorrected,
            }),
        })
    }
}

impl From<CompilerId> for v1::CompilerId {
    fn from(CompilerId { release, compiler, version }: CompilerId) -> Self {
        Self { release: release.to_string(), compiler: compiler.to_string(), version }
    }
}

impl TryFrom<v1::CompilerId> for CompilerId {
    type Error = WireError;

    fn try_from(wire: v1::CompilerId) -> Result<Self, WireError> {
        let (release, compiler) = (word(&wire.release)?, word(&wire.compiler)?);
        Ok(Self { release, compiler, version: wire.version })
    }
}

impl From<CompilerOffer> for v1::CompilerOffer {
    fn from(
        CompilerOffer { id, capabilities, location, assembles_ptx, system: _ }: CompilerOffer,
    ) -> Self {
        let capabilities = capabilities.iter().map(ToString::to_string).collect();
        Self { id: Some(id.into()), capabilities, location, assembles_ptx }
    }
}

impl TryFrom<v1::CompilerOffer> for CompilerOffer {
    type Error = WireError;

    fn try_from(wire: v1::CompilerOffer) -> Result<Self, WireError> {
        Ok(Self {
            id: required(wire.id, "CompilerOffer.id")?.try_into()?,
            capabilities: wire.capabilities.iter().map(|it| word(it)).collect::<Result<_, _>>()?,
            location: wire.location,
            assembles_ptx: wire.assembles_ptx,
            system: None,
        })
    }
}
