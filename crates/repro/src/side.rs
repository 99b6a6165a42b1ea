//! One cell of a run, with all that a reproducer says about it.

use std::sync::Arc;

use archsweep_model::{
    Arch, CellId, CompilerId, Device, DeviceClass, DeviceKind, FlagSet, GroupVerdict,
    KernelArtifact, Outcome, Results, Target, Work,
};

#[derive(Debug, Clone)]
pub(super) struct Side {
    /// The condition of its group.
    pub when: String,
    pub verdict: GroupVerdict,
    pub compiler: Option<CompilerId>,
    pub flags: FlagSet,
    pub target: Target,
    pub built_for: Option<Arch>,
    pub class: DeviceClass,
    pub device: Option<Device>,
    pub artifact: Option<Arc<KernelArtifact>>,
    pub outcome: Outcome,
}

pub(super) fn compiler_of(results: &Results, cell: CellId) -> Option<&CompilerId> {
    let plan = &results.plan;
    let Work::Build(build) = plan.cells[cell as usize].work else { return None };
    Some(&plan.compilers[plan.builds[build as usize].compiler? as usize])
}

impl Side {
    /// The cell, as yet in no group.
    pub fn of(results: &Results, cell: CellId) -> Self {
        let (planned, result) = (&results.plan.cells[cell as usize], &results.cells[cell as usize]);
        let built = match planned.work {
            Work::Build(build) => results.builds[build as usize].as_ref(),
            Work::Impossible { .. } => None,
        };
        let case = &results.suite.cases[planned.case as usize];
        Self {
            when: String::new(),
            verdict: GroupVerdict::Unknown,
            compiler: compiler_of(results, cell).cloned(),
            flags: case.matrix.flags[planned.flags as usize].clone(),
            target: planned.target,
            built_for: planned.built_for,
            class: results.plan.classes[planned.class as usize].clone(),
            device: result.device.map(|it| results.devices[it as usize].clone()),
            artifact: built.and_then(|it| it.result.as_ref().ok()?.kernel().cloned()),
            outcome: result.outcome.clone(),
        }
    }

    pub fn is_reference(&self) -> bool {
        self.class.kind == DeviceKind::Reference
    }

    pub fn toolkit(&self) -> String {
        let name = |it: &CompilerId| format!("{} {}", it.compiler, it.version);
        self.compiler.as_ref().map_or("prebuilt code".to_owned(), name)
    }

    pub fn machine(&self) -> String {
        let class = &self.class;
        let capability = class.compute_capability;
        if self.is_reference() {
            format!("the CPU reference executor, as compute capability {capability}")
        } else {
            format!("{}, compute capability {capability}, driver {}", class.name, class.driver)
        }
    }
}
