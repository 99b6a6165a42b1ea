//! Sources, artifacts and build failures.

use archsweep_model::*;

use super::{Wire, wire};
use crate::{
    WireError,
    messages::BuildDone,
    v1::{
        build_done,
        parameter::Kind,
        {self},
    },
};

wire!(Sources = v1::Sources { files, workdir, units });
wire!(Code = v1::Code { bytes, digest, debug, ptx });
wire!(Resources = v1::Resources { registers, stack_bytes, spill_bytes, shared_bytes });
wire! { Vec<Parameter> = v1::Parameters { each } as (each) }

wire! {
    Image = v1::Image { kind, parts, needs_link, jit_optimization_level, jit_max_registers }
    as (Self { kind, parts, needs_link, jit: JitOptions {
        optimization_level: jit_optimization_level, max_registers: jit_max_registers,
    } })
}

wire! {
    KernelArtifact = v1::Artifact {
        image, ptx, lowered_name, lowered_symbols, parameters, has_variables, resources, code, log,
        flag_notes, recipe
    } as (Self {
        image, ptx, lowered_name, lowered_symbols, parameters, has_variables, resources, code,
        log: BuildLog { text: log, flag_notes, recipe },
    })
}

// The build's cells take its status, and would pass without having run.
wire! {
    BuildFailure = v1::BuildFailure { status, message, repeatable },
    refuse |it| it.status == Status::Ok => "a failed build has the status ok"
}

wire! {
    Result<Artifact, BuildFailure> = build_done::Result:
    [it] (Ok(Artifact::Kernel(it))) = (build_done::Result::Artifact(it))
    [it] (Ok(Artifact::Program(it))) = (build_done::Result::Package(it))
    [it] (Err(it)) = (build_done::Result::Failure(it))
}

wire! {
    BuildDone = v1::BuildDone { lease, result, cached }
    as (Self { lease, outcome: BuildOutcome { result, cached } })
}

impl Wire<v1::Parameter> for Parameter {
    fn write(self) -> v1::Parameter {
        let (kind, pointee) = match self.kind {
            ParameterKind::Unknown => (Kind::Unknown, None),
            ParameterKind::IntegerOrPointer => (Kind::IntegerOrPointer, None),
            ParameterKind::Integer => (Kind::Integer, None),
            ParameterKind::Float => (Kind::Float, None),
            ParameterKind::Pointer(pointee) => (Kind::Pointer, pointee),
            ParameterKind::Aggregate => (Kind::Aggregate, None),
        };
        v1::Parameter { size: self.size, kind: kind.into(), pointee: pointee.write() }
    }

    fn read(wire: v1::Parameter) -> Result<Self, WireError> {
        let kind = match wire.kind() {
            Kind::Unknown => ParameterKind::Unknown,
            Kind::IntegerOrPointer => ParameterKind::IntegerOrPointer,
            Kind::Integer => ParameterKind::Integer,
            Kind::Float => ParameterKind::Float,
            Kind::Pointer => ParameterKind::Pointer(Wire::read(wire.pointee)?),
            Kind::Aggregate => ParameterKind::Aggregate,
        };
        Ok(Self { size: wire.size, kind })
    }
}
