//! The `[matrix]` table, and the `[kernel.matrix]` tables that replace it key by key.

use std::{collections::HashSet, fmt::Display, hash::Hash, mem, sync::Arc};

use archsweep_model::{Exclusion, FlagSet, Matrix, limits, request::Goal};

use super::{
    Parser,
    document::Item,
    environment,
    node::{Node, Parsed},
    pool::weight,
    scalar,
};
use crate::validate::check_name;

pub(super) const KEYS: &[&str] = &[
    "toolkits",
    "targets",
    "compute_capabilities",
    "host_compilers",
    "environments",
    "every_device",
    "exclude",
    "controls",
    "allow_unsupported",
    "repeats",
    "flags",
];

impl Parser<'_, '_> {
    /// Each case's matrix. Only a mistake in the suite's own is an error of the whole.
    pub(super) fn case_matrices(
        &mut self,
        node: Option<Node>,
        cases: &[Item],
    ) -> Parsed<Vec<Parsed<Arc<Matrix>>>> {
        let common = match node {
            Some(node) => self.matrix(node, &Matrix::default())?,
            None => Matrix::default(),
        };
        let shared = self.with_request(common.clone());
        // The suite's exclusions also apply to cases that bring other values for an axis.
        let mut heirs = HashSet::new();
        let mut matrices = Vec::new();
        let document = self.document;
        for &case in cases {
            let mut read = |node: Node| {
                let own = self.matrix(node, &common)?;
                match node.peek("exclude") {
                    Some(exclude) => check_exclusions(exclude, &own, &HashSet::new())?,
                    None if heirs.contains(&own) => {}
                    None => {
                        self.matrices.added_bytes += weight(&own);
                        heirs.insert(own.clone());
                    }
                }
                Ok(self.with_request(own))
            };
            matrices.push(
                document
                    .open(case, |it| it.peek("matrix").map_or(Ok(shared.clone()), &mut read))?,
            );
            document.spend(mem::take(&mut self.matrices.added_bytes), case.at())?;
        }
        let all_are_known = matrices.iter().all(Result::is_ok);
        if let Some(exclude) = node.and_then(|it| it.peek("exclude")).filter(|_| all_are_known) {
            check_exclusions(exclude, &common, &heirs)?;
        }
        Ok(matrices)
    }

    fn with_request(&mut self, mut matrix: Matrix) -> Arc<Matrix> {
        let request = &self.choices.request;
        matrix.every_device =
            (matrix.every_device || request.every_device) && request.goal != Goal::Inspect;
        if !request.capabilities.is_empty() {
            matrix.compute_capabilities = Some(request.capabilities.clone());
        }
        if !request.toolkits.is_empty() {
            let mut seen = HashSet::new();
            let chosen = request.toolkits.iter().copied().filter(|it| seen.insert(*it));
            matrix.toolkits = Some(chosen.collect());
        }
        self.matrices.share(matrix)
    }

    fn matrix(&mut self, node: Node, base: &Matrix) -> Parsed<Matrix> {
        let table = node.table(KEYS)?;
        let toolkits = table.optional("toolkits", |it| axis(it, scalar::toolkit))?;
        let targets = table.optional("targets", |it| axis(it, scalar::target))?;
        let capabilities =
            table.optional("compute_capabilities", |it| axis(it, scalar::capability))?;
        let host_compilers = table.optional("host_compilers", |it| axis(it, |it| it.name()))?;
        let environments =
            table.optional("environments", |it| environment::read(it, &self.files.home()))?;
        let every_device = table.optional("every_device", Node::boolean)?;
        let [exclude, controls] = ["exclude", "controls"]
            .map(|key| table.optional(key, |it| it.items().into_iter().map(exclusion).collect()));
        let allow_unsupported = table.optional("allow_unsupported", Node::boolean)?;
        let repeats = table.optional("repeats", |it| it.integer(1..=limits::REPEATS))?;
        let flags = table.optional("flags", |it| self.flag_sets(it))?;
        let matrix = Matrix {
            toolkits: toolkits.or_else(|| base.toolkits.clone()),
            targets: targets.unwrap_or_else(|| base.targets.clone()),
            compute_capabilities: capabilities.or_else(|| base.compute_capabilities.clone()),
            host_compilers: host_compilers.unwrap_or_else(|| base.host_compilers.clone()),
            environments: environments.unwrap_or_else(|| base.environments.clone()),
            every_device: every_device.unwrap_or(base.every_device),
            exclude: exclude?.unwrap_or_else(|| base.exclude.clone()),
            controls: controls?.unwrap_or_else(|| base.controls.clone()),
            allow_unsupported: allow_unsupported.unwrap_or(base.allow_unsupported),
            repeats: repeats.unwrap_or(base.repeats),
            flags: flags.unwrap_or_else(|| base.flags.clone()),
        };
        crate::validate::check_matrix(&matrix).map_err(|problem| node.mistake(problem))?;
        for (item, control) in
            table.get("controls").iter().flat_map(|it| it.items()).zip(&matrix.controls)
        {
            if let Some(stranger) = stranger(control, &matrix) {
                return Err(
                    item.mistake(format!("this names no cell: the matrix has no {stranger}"))
                );
            }
        }
        Ok(matrix)
    }

    fn flag_sets(&mut self, node: Node) -> Parsed<Vec<FlagSet>> {
        let sets = node
            .entries()
            .map_err(|_| node.must_be("a table of named sets, such as { debug = [\"-G\"] }"))?;
        sets.map(|set| {
            check_name(set.key).map_err(|it| set.mistake(format!("a flag set's name {it}")))?;
            let is_meant_for_the_matrix = KEYS.contains(&set.key)
                && set
                    .items()
                    .first()
                    .is_some_and(|it| !it.spelling().is_some_and(|flag| flag.starts_with('-')));
            if is_meant_for_the_matrix {
                let advice = "is a key of the matrix: move it above the table of flag sets";
                return Err(set.mistake(format!("`{}` {advice}", set.key)));
            }
            Ok(FlagSet { name: set.key.to_owned(), flags: self.flags(set)? })
        })
        .collect()
    }

    pub(super) fn flags(&mut self, node: Node) -> Parsed<Vec<String>> {
        let flags = scalar::flags(node)?;
        if let Some(first) = flags.first().filter(|it| !it.starts_with('-')) {
            return Err(node.mistake(format!("`{first}` is not a flag: flags start with `-`")));
        }
        self.files.portable_flags(flags).map_err(|problem| node.mistake(problem))
    }
}

fn axis<T: Clone + Eq + Hash + Display>(node: Node, read: fn(Node) -> Parsed<T>) -> Parsed<Vec<T>> {
    let mut seen = HashSet::new();
    node.some(|item| match read(item)? {
        value if seen.insert(value.clone()) => Ok(value),
        value => Err(item.mistake(format!("`{}` lists {value} twice", node.key))),
    })
}

pub(super) fn exclusion(node: Node) -> Parsed<Exclusion> {
    let table = node.table(&[
        "toolkit",
        "target",
        "flags",
        "host_compiler",
        "environment",
        "compute_capability",
    ])?;
    if table.is_empty() {
        return Err(node.mistake("a table with no keys would match every cell"));
    }
    Ok(Exclusion {
        toolkit: table.optional("toolkit", scalar::toolkit)?,
        target: table.optional("target", scalar::target)?,
        flags: table.optional("flags", Node::name)?,
        host_compiler: table.optional("host_compiler", Node::name)?,
        environment: table.optional("environment", Node::name)?,
        compute_capability: table.optional("compute_capability", scalar::capability)?,
    })
}

/// `node` is the list from which `matrix.exclude` was read.
fn check_exclusions(node: Node, matrix: &Matrix, heirs: &HashSet<Matrix>) -> Parsed<()> {
    for (item, exclusion) in node.items().into_iter().zip(&matrix.exclude) {
        if let Some(stranger) = stranger(exclusion, matrix)
            && !heirs.iter().any(|heir| self::stranger(exclusion, heir).is_none())
        {
            return Err(
                item.mistake(format!("this excludes nothing: the matrix has no {stranger}"))
            );
        }
    }
    Ok(())
}

/// Describes a value of the exclusion that the matrix does not have.
fn stranger(exclusion: &Exclusion, matrix: &Matrix) -> Option<String> {
    fn absent<T: PartialEq + Display>(
        what: &str,
        value: Option<T>,
        axis: Option<&[T]>,
    ) -> Option<String> {
        let (value, axis) = value.zip(axis).filter(|(value, axis)| !axis.contains(value))?;
        let values: Vec<_> = axis.iter().map(T::to_string).collect();
        Some(format!("{what} {value}, only {}", values.join(", ")))
    }
    let flag_sets: Vec<_> = matrix.flags.iter().map(|set| &set.name).collect();
    let capabilities = matrix.compute_capabilities.as_deref();
    let hosts = Vec::from_iter(&matrix.host_compilers);
    let environments = Vec::from_iter(matrix.environments.iter().map(|it| &it.name));
    absent("toolkit", exclusion.toolkit, matrix.toolkits.as_deref())
        .or_else(|| absent("target", exclusion.target, Some(&matrix.targets)))
        .or_else(|| absent("flag set", exclusion.flags.as_ref(), Some(&flag_sets)))
        .or_else(|| absent("host compiler", exclusion.host_compiler.as_ref(), Some(&hosts)))
        .or_else(|| absent("environment", exclusion.environment.as_ref(), Some(&environments)))
        .or_else(|| absent("compute capability", exclusion.compute_capability, capabilities))
}
