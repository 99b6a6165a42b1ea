//! A `[[kernel]]` table.

use std::sync::Arc;

use archsweep_model::{Body, Capability, Case, Kernel, Launch, Matrix, Requires};

use super::{
    Parser, argument,
    node::{Node, Parsed},
    resources, scalar,
    table::Table,
    texture,
};

const KEYS: &[&str] = &[
    "name",
    "sources",
    "entry",
    "grid",
    "block",
    "cluster",
    "cooperative",
    "shared_bytes",
    "options",
    "compiler",
    "requires",
    "limits",
    "timeout",
    "regions",
    "symbols",
    "textures",
    "args",
    "matrix",
];
const DEFAULT_TIMEOUT_MS: u64 = 10_000;
/// The first GPUs that have them.
const CLUSTERS: Capability = Capability::new(9, 0);
const COOPERATION: Capability = Capability::new(6, 0);

impl Parser<'_, '_> {
    pub(super) fn case(&mut self, node: Node, matrix: Arc<Matrix>) -> Parsed<Case> {
        let table = node.table(KEYS)?;
        let name = table.require("name")?.name()?;
        let entry = table.optional("entry", Node::name)?.unwrap_or_else(|| name.clone());
        let compiler = table.optional("compiler", Node::word)?;
        let options = table.optional("options", |it| self.flags(it))?.unwrap_or_default();
        let mut requires = table.optional("requires", requires)?.unwrap_or_default();
        let limits = table.optional("limits", resources::limits)?.unwrap_or_default();
        let launch = self.launch(&table)?;
        let needed = launch.cluster.map(|_| CLUSTERS).or(launch.cooperative.then_some(COOPERATION));
        requires.compute_capability = requires.compute_capability.max(needed);

        let listed = table.require("sources")?;
        let sources = self.files.sources(&listed.some(Node::name)?, &matrix.flags, &options);
        let sources = sources.map_err(|problem| listed.mistake(problem))?;
        if !self.checked_sources.contains(&Arc::as_ptr(&sources)) {
            crate::validate::check_sources(&sources).map_err(|problem| listed.mistake(problem))?;
            self.checked_sources.insert(Arc::as_ptr(&sources));
        }
        let compiler = self.choices.request.compiler.or(compiler);
        let body = Body::Kernel(Kernel { sources, entry, options, compiler, launch, limits });
        Ok(Case { name, origin: self.lines.origin(node.at()), matrix, requires, body })
    }

    fn launch(&mut self, table: &Table) -> Parsed<Arc<Launch>> {
        let shared_bytes =
            |it: Node| u32::try_from(it.on_chip_size()?).map_err(|_| it.must_be("less than 4 GiB"));
        let mut regions = argument::Regions { all: Vec::new(), files: self.files };
        table.optional("regions", |it| regions.add(it, false))?;
        let args = table.optional("args", |it| regions.arguments(it, &[]))?.unwrap_or_default();
        let textures = table.optional("textures", |all| {
            all.items().into_iter().map(|it| texture::read(it, &regions.all)).collect()
        })?;
        table.optional("symbols", |it| regions.add(it, true))?;
        let mut launch = Launch {
            grid: dimensions(table.require("grid")?)?,
            block: dimensions(table.require("block")?)?,
            cluster: table.optional("cluster", dimensions)?,
            cooperative: table.is_on("cooperative")?,
            shared_bytes: table.optional("shared_bytes", shared_bytes)?.unwrap_or(0),
            timeout_ms: table
                .optional("timeout", scalar::timeout_ms)?
                .unwrap_or(DEFAULT_TIMEOUT_MS),
            regions: regions.all,
            args,
            textures: textures.unwrap_or_default(),
        };
        crate::validate::check_launch(&launch)
            .map_err(|problem| table.get("args").unwrap_or(table.node).mistake(problem))?;
        launch.regions.shrink_to_fit();
        launch.args.shrink_to_fit();
        Ok(self.launches.share(launch))
    }
}

fn dimensions(node: Node) -> Parsed<[u32; 3]> {
    match *node.some(|it| it.integer(1..=u32::MAX))? {
        [x] => Ok([x, 1, 1]),
        [x, y] => Ok([x, y, 1]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err(node.mistake(format!("`{}` has more than three dimensions", node.key))),
    }
}

pub(super) fn requires(node: Node) -> Parsed<Requires> {
    let table = node.table(&["compute_capability", "memory"])?;
    Ok(Requires {
        compute_capability: table.optional("compute_capability", scalar::capability)?,
        memory_bytes: table.optional("memory", Node::memory_size)?,
    })
}
