//! Sources, artifacts and build failures.

use std::sync::Arc;

use archsweep_model::{
    Artifact, BuildFailure, BuildLog, Code, Image, JitOptions, KernelArtifact, Parameter,
    ParameterKind, Resources, Sources, Status,
};

use super::{all, digest, digest_bytes, digests, each, from_json, required, to_json, word};
use crate::{WireError, v1, v1::parameter::Kind};

impl From<&Sources> for v1::Sources {
    fn from(Sources { files, workdir, units }: &Sources) -> Self {
        let files = files.iter().map(|(path, digest)| (path.clone(), digest.0.to_vec())).collect();
        Self { files, workdir: workdir.clone(), units: units.clone() }
    }
}

impl TryFrom<v1::Sources> for Sources {
    type Error = WireError;

    fn try_from(wire: v1::Sources) -> Result<Self, WireError> {
        let files = wire.files.into_iter().map(|(path, bytes)| Ok((path, digest(&bytes)?)));
        let files = files.collect::<Result<_, WireError>>()?;
        Ok(Self { files, workdir: wire.workdir, units: wire.units })
    }
}

impl From<&Artifact> for v1::Artifact {
    fn from(artifact: &Artifact) -> Self {
        match artifact {
            Artifact::Kernel(kernel) => Self::from(&**kernel),
            Artifact::Program(package) => {
                Self { package: Some(to_json(package)), ..Self::default() }
            }
        }
    }
}

impl TryFrom<v1::Artifact> for Artifact {
    type Error = WireError;

    fn try_from(wire: v1::Artifact) -> Result<Self, WireError> {
        match &wire.package {
            Some(package) => from_json(package).map(Self::Program),
            None => Ok(Self::Kernel(Arc::new(wire.try_into()?))),
        }
    }
}

impl From<&KernelArtifact> for v1::Artifact {
    fn from(artifact: &KernelArtifact) -> Self {
        let Image { kind, parts, needs_link, jit } = &artifact.image;
        Self {
            image: Some(v1::Image {
                kind: kind.to_string(),
                parts: digest_bytes(parts),
                needs_link: *needs_link,
                jit_optimization_level: jit.optimization_level,
                jit_max_registers: jit.max_registers,
            }),
            ptx: digest_bytes(&artifact.ptx),
            lowered_name: artifact.lowered_name.clone(),
            lowered_symbols: artifact.lowered_symbols.clone(),
            parameters: artifact.parameters.as_ref().map(|it| v1::Parameters { each: each(it) }),
            has_variables: artifact.has_variables,
            resources: artifact.resources.map(Into::into),
            code: Some(v1::Code {
                bytes: artifact.code.bytes,
                digest: artifact.code.digest.map(|it| it.0.to_vec()),
                debug: artifact.code.debug,
                ptx: artifact.code.ptx.map(|it| it.0.to_vec()),
            }),
            log: artifact.log.text.clone(),
            flag_notes: artifact.log.flag_notes.clone(),
            recipe: artifact.log.recipe.map(|it| it.0.to_vec()),
            package: None,
        }
    }
}

impl TryFrom<v1::Artifact> for KernelArtifact {
    type Error = WireError;

    fn try_from(wire: v1::Artifact) -> Result<Self, WireError> {
        let image = required(wire.image, "Artifact.image")?;
        let code = wire.code.unwrap_or_default();
        Ok(Self {
            image: Image {
                kind: word(&image.kind)?,
                parts: digests(&image.parts)?,
                needs_link: image.needs_link,
                jit: JitOptions {
                    optimization_level: image.jit_optimization_level,
                    max_registers: image.jit_max_registers,
                },
            },
            ptx: digests(&wire.ptx)?,
            lowered_name: wire.lowered_name,
            lowered_symbols: wire.lowered_symbols,
            parameters: wire.parameters.map(|parameters| all(parameters.each)).transpose()?,
            has_variables: wire.has_variables,
            resources: wire.resources.map(Into::into),
            code: Code {
                bytes: code.bytes,
                digest: code.digest.as_deref().map(digest).transpose()?,
                debug: code.debug,
                ptx: code.ptx.as_deref().map(digest).transpose()?,
            },
            log: BuildLog {
                text: wire.log,
                flag_notes: wire.flag_notes,
                recipe: wire.recipe.as_deref().map(digest).transpose()?,
            },
        })
    }
}

impl From<&Parameter> for v1::Parameter {
    fn from(parameter: &Parameter) -> Self {
        let (kind, pointee) = match parameter.kind {
            ParameterKind::Unknown => (Kind::Unknown, None),
            ParameterKind::IntegerOrPointer => (Kind::IntegerOrPointer, None),
            ParameterKind::Integer => (Kind::Integer, None),
            ParameterKind::Float => (Kind::Float, None),
            ParameterKind::Pointer(pointee) => (Kind::Pointer, pointee),
            ParameterKind::Aggregate => (Kind::Aggregate, None),
        };
        Self { size: parameter.size, kind: kind.into(), pointee: pointee.map(|it| it.to_string()) }
    }
}

impl TryFrom<v1::Parameter> for Parameter {
    type Error = WireError;

    fn try_from(wire: v1::Parameter) -> Result<Self, WireError> {
        let kind = match wire.kind() {
            Kind::Unknown => ParameterKind::Unknown,
            Kind::IntegerOrPointer => ParameterKind::IntegerOrPointer,
            Kind::Integer => ParameterKind::Integer,
            Kind::Float => ParameterKind::Float,
            Kind::Pointer => ParameterKind::Pointer(wire.pointee.as_deref().map(word).transpose()?),
            Kind::Aggregate => ParameterKind::Aggregate,
        };
        Ok(Self { size: wire.size, kind })
    }
}

impl From<Resources> for v1::Resources {
    fn from(Resources { registers, stack_bytes, spill_bytes, shared_bytes }: Resources) -> Self {
        Self { registers, stack_bytes, spill_bytes, shared_bytes }
    }
}

impl From<v1::Resources> for Resources {
    fn from(wire: v1::Resources) -> Self {
        let v1::Resources { registers, stack_bytes, spill_bytes, shared_bytes } = wire;
        Self { registers, stack_bytes, spill_bytes, shared_bytes }
    }
}

impl From<BuildFailure> for v1::BuildFailure {
    fn from(BuildFailure { status, message, repeatable }: BuildFailure) -> Self {
        Self { status: status.to_string(), message, repeatable }
    }
}

impl TryFrom<v1::BuildFailure> for BuildFailure {
    type Error = WireError;

    fn try_from(wire: v1::BuildFailure) -> Result<Self, WireError> {
        match word(&wire.status)? {
            // The build's cells take this status, and would pass without having run.
            Status::Ok => Err(WireError::malformed("a failed build has the status ok")),
            status => Ok(Self { status, message: wire.message, repeatable: wire.repeatable }),
        }
    }
}
