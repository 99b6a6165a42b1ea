//! How the blocks of a launch form clusters. Without any, each block is a cluster of its own.

use super::{
    Launch, Program, address,
    code::{Function, Scope},
    grid::product,
    report::Error,
    watch::coordinates,
};

/// The most blocks in a cluster, and the most if the host asks for a size that is not portable.
const MOST_BLOCKS: (u64, u64) = (8, 16);

/// What makes the accesses of a block's transfers. Each is numbered as a block beyond the grid.
#[derive(Clone, Copy)]
pub enum Agent {
    /// For those that an `mbarrier` counts.
    Counted = 1,
    /// For those in bulk groups, whose reads can be waited for alone.
    Reader,
    Writer,
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// The blocks of a cluster, and the clusters of the grid.
    pub size: [u32; 3],
    pub clusters: [u32; 3],
    pub is_explicit: bool,
    /// The blocks in a cluster.
    pub ranks: usize,
    /// The shared variables. The blocks of a cluster have a window for each, rank after rank.
    pub variables: usize,
    grid: [u32; 3],
    /// In the grid, as far as the machine can number them.
    blocks: u32,
}

impl Layout {
    pub fn of(program: &Program, kernel: &Function, launch: &Launch) -> Result<Self, Error> {
        if kernel.directives.iter().any(|it| it.name == "blocksareclusters") {
            return Err(Error::Limit(format!("`{}` counts its grid in clusters", kernel.name)));
        }
        let given = size(kernel, launch).map_err(Error::Launch)?;
        let size = given.unwrap_or([1; 3]);
        let (ranks, variables) = (product(size) as usize, program.shared.len());
        if ranks * variables > address::MOST_WINDOWS {
            let reason = format!("the PTX has too many shared variables for {ranks} blocks");
            return Err(Error::Limit(reason));
        }
        let (grid, clusters) = (launch.grid, [0, 1, 2].map(|it| launch.grid[it] / size[it]));
        let blocks = product(grid).min(u32::MAX.into()) as u32;
        Ok(Self { size, clusters, is_explicit: given.is_some(), ranks, variables, grid, blocks })
    }

    pub fn windows(&self) -> usize {
        self.ranks * self.variables
    }

    /// The index of a cluster's block, if it is one that the machine can number.
    pub fn block(&self, cluster: u32, rank: usize) -> Option<u32> {
        let (outer, inner) = (coordinates(cluster, self.clusters), self.inner(rank));
        let index = (0..3).rev().fold(0, |index, axis| {
            let along = outer[axis] * self.size[axis] + inner[axis];
            index * u128::from(self.grid[axis]) + u128::from(along)
        });
        u32::try_from(index).ok().filter(|&it| it < u32::MAX)
    }

    /// The coordinates of a block within its cluster.
    pub fn inner(&self, rank: usize) -> [u32; 3] {
        coordinates(rank as u32, self.size)
    }

    /// Blocks count from 1 here and below, as in a `Stamp`.
    pub fn agent(&self, block: u32, agent: Agent) -> Option<u32> {
        self.blocks.checked_mul(agent as u32)?.checked_add(block)
    }

    /// The block itself, or the one whose agent this is.
    #[inline]
    pub fn issuer(&self, block: u32) -> u32 {
        if block <= self.blocks { block } else { (block - 1) % self.blocks + 1 }
    }

    /// The index of a block's cluster.
    #[inline]
    pub fn cluster_of(&self, block: u32) -> u32 {
        let block = self.issuer(block);
        if self.ranks == 1 {
            return block - 1;
        }
        let at = coordinates(block - 1, self.grid);
        (0..3).rev().fold(0, |index, axis| index * self.clusters[axis] + at[axis] / self.size[axis])
    }

    /// The narrowest scope that has both blocks.
    #[inline]
    pub fn scope(&self, block: u32, other: u32) -> Scope {
        if block == other {
            Scope::Block
        } else if self.cluster_of(block) == self.cluster_of(other) {
            Scope::Cluster
        } else {
            Scope::Device
        }
    }
}

/// The size that the launch or the kernel gives, or why a GPU would refuse it.
fn size(kernel: &Function, launch: &Launch) -> Result<Option<[u32; 3]>, String> {
    let name = &kernel.name;
    let directive = |wanted: &str| {
        let values = &kernel.directives.iter().find(|it| it.name == wanted)?.values;
        Some([0, 1, 2].map(|axis| values.get(axis).copied().unwrap_or(1)))
    };
    let (given, own) = (launch.cluster.map(|it| it.map(u64::from)), directive("reqnctapercluster"));
    let Some(size) = given.or(own) else {
        return match directive("explicitcluster") {
            Some(_) => Err(format!("`{name}` needs a launch that gives the size of its clusters")),
            None => Ok(None),
        };
    };
    if let Some(own) = own.filter(|&it| it != size) {
        return Err(format!("`{name}` needs clusters of {own:?} blocks, not {size:?}"));
    }
    if !(0..3).all(|axis| u64::from(launch.grid[axis]).is_multiple_of(size[axis])) {
        return Err(format!("`{name}` needs a grid of whole clusters of {size:?} blocks"));
    }
    let (blocks, most) =
        (product(size), if given.is_some() { MOST_BLOCKS.1 } else { MOST_BLOCKS.0 });
    if let Some([most, ..]) = directive("maxclusterrank").filter(|it| blocks > it[0]) {
        return Err(format!("`{name}` allows {most} blocks in a cluster, not {blocks}"));
    }
    if blocks > most {
        return Err(format!(
            "`{name}` has clusters of {blocks} blocks, and a launch allows {most}"
        ));
    }
    if blocks > 1 && launch.capability.is_some_and(|it| it.major < 9) {
        return Err("clusters need compute capability 9.0".into());
    }
    Ok(Some(size.map(|it| it as u32)))
}
