//! Finds the cells of a run that would do the very same thing, so that only one of them runs.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use archsweep_formats::Table;
use archsweep_model::{
    Artifact, BuildId, Case, CellId, DeviceKind, Digest, Image, ImageKind, KernelArtifact, Launch,
};

use crate::dispatch::PoolId;

/// Equal for cells with the same code, launch and repeats.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Likeness {
    code: u32,
    /// The first case that runs in this way.
    manner: u32,
}

/// The lowered names of a kernel and of its symbols.
pub type Names = (String, Vec<String>);

/// The registers, shared memory and stack for which a reference device may refuse a launch.
type Needs = Option<[u32; 3]>;

#[derive(Default)]
pub struct Twins {
    codes: Numbering<(Image, String, Vec<String>, bool)>,
    /// A reference device runs the PTX, which can differ where the cubins do not, and the reverse.
    ptx: Numbering<(Vec<Digest>, ImageKind, Names, Needs)>,
    launches: Table<Launch>,
    /// The place in `launches` of each case's own.
    launch_of: HashMap<u32, u32>,
    /// Of kernels: a launch and its repeats.
    manners: Numbering<(u32, u32)>,
    /// A table for each pool, since one for all would need room twice whenever it grew.
    leaders: HashMap<PoolId, HashMap<Likeness, CellId>>,
    /// The cells that wait for each unfinished leader.
    pub followers: HashMap<CellId, Vec<CellId>>,
}

impl Twins {
    pub fn likeness(
        &mut self,
        (build, artifact): (BuildId, &Artifact),
        (index, case): (u32, &Case),
        kind: DeviceKind,
    ) -> Likeness {
        // Equal files may still load another toolkit's libraries, so only one build is one program.
        let (Some(kernel), Some(artifact)) = (case.kernel(), artifact.kernel()) else {
            return Likeness { code: build, manner: index };
        };
        let KernelArtifact { image, lowered_name: name, lowered_symbols: symbols, .. } =
            &**artifact;
        let code = match kind {
            DeviceKind::Gpu => self.codes.number(build, || {
                (image.clone(), name.clone(), symbols.clone(), artifact.has_variables)
            }),
            DeviceKind::Reference => self.ptx.number(build, || {
                let needs =
                    artifact.resources.map(|it| [it.registers, it.shared_bytes, it.stack_bytes]);
                (
                    artifact.runnable_ptx().to_vec(),
                    image.kind,
                    (name.clone(), symbols.clone()),
                    needs,
                )
            }),
        };
        let launch = self.launch(index, &kernel.launch);
        Likeness { code, manner: self.manners.number(index, || (launch, case.matrix.repeats)) }
    }

    /// On a class or a pinned device, the cell that runs, or ran, for all that are like it.
    pub fn leaders(&mut self, pool: PoolId) -> &mut HashMap<Likeness, CellId> {
        self.leaders.entry(pool).or_default()
    }

    /// A number that cases with equal launches share.
    pub fn launch(&mut self, case: u32, launch: &Arc<Launch>) -> u32 {
        *self.launch_of.entry(case).or_insert_with(|| self.launches.position(launch))
    }
}

/// Gives owners of equal values the same number, working out each owner's value once.
pub struct Numbering<T> {
    by_owner: HashMap<u32, u32>,
    by_value: HashMap<T, u32>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { by_owner: HashMap::new(), by_value: HashMap::new() }
    }
}

impl<T: Eq + Hash> Numbering<T> {
    pub fn number(&mut self, owner: u32, value: impl FnOnce() -> T) -> u32 {
        *self
            .by_owner
            .entry(owner)
            .or_insert_with(|| *self.by_value.entry(value()).or_insert(owner))
    }
}
