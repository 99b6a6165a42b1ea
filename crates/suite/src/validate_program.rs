//! The invariants of a program, wherever its suite came from.

use std::{collections::HashSet, path::Path};

use archsweep_model::{Environment, Format, Invocation, Origin, Program, limits};
use archsweep_text::text::pattern;

fn check_invocation(invocation: &Invocation) -> Result<(), String> {
    if invocation.skip_exit == Some(invocation.expect_exit) {
        return Err("`skip_exit` and `expect_exit` name the same status".to_owned());
    }
    invocation
        .must_match
        .iter()
        .chain(&invocation.must_not_match)
        .try_for_each(|it| pattern(it).map(drop))?;
    if invocation.kernels.as_ref().is_some_and(|it| !(1..=limits::REPLAYS).contains(&it.launches)) {
        return Err(format!("`kernels.launches` must be from 1 to {}", limits::REPLAYS));
    }
    let mut names = HashSet::new();
    for output in &invocation.outputs {
        if !names.insert(&output.name) {
            return Err(format!("more than one output is named `{}`", output.name));
        }
        if let Origin::File(path) = &output.origin
            && !is_plain(path)
        {
            return Err(format!("the output {path:?} must lie below the working folder"));
        }
        if let Format::Text(filter) = &output.format {
            archsweep_text::stream::filtered(filter, "")?;
        }
    }
    let of_kernels = invocation.kernels.iter().map(|it| it.tolerance);
    let all = invocation.outputs.iter().map(|it| it.tolerance).chain(of_kernels).flatten();
    if !all.flat_map(|it| [it.abs, it.rel]).flatten().all(|it| it.is_finite() && it >= 0.0) {
        return Err("a tolerance must be finite and not negative".to_owned());
    }
    Ok(())
}

pub(crate) fn check_program(program: &Program) -> Result<(), String> {
    let Program { sources, recipe, invocation } = program;
    let (count, limit) = (sources.files.len() + recipe.folders.len(), limits::SOURCE_FILES);
    if count > limit {
        return Err(format!(
            "`dir` has {count} files, and the limit is {limit}; name some in `leave_out` or `data`"
        ));
    }
    let workdirs = [&sources.workdir, &invocation.workdir].into_iter();
    let paths = sources.files.keys().chain(&recipe.folders).chain(recipe.links.keys());
    if let Some(path) = paths.chain(workdirs.filter(|it| !it.is_empty())).find(|it| !is_plain(it)) {
        return Err(format!("{path:?} is not a plain path within the program's folder"));
    }
    let workdir = Path::new(&invocation.workdir);
    let files = invocation.outputs.iter().filter_map(|it| match &it.origin {
        Origin::File(file) => Some(workdir.join(file)),
        Origin::Stdout | Origin::Stderr => None,
    });
    for written in files.chain([workdir.to_owned()]) {
        if let Some(link) = recipe.links.keys().find(|it| written.starts_with(it)) {
            return Err(format!(
                "{link} stays where it is, so it cannot hold `workdir` or an output"
            ));
        }
    }
    let commands = recipe.command.iter().chain([&invocation.command]);
    if commands.clone().any(|it| it.trim().is_empty()) {
        return Err("a command is empty".to_owned());
    }
    check_words(commands, recipe.env.iter().chain(&invocation.env))?;
    if [recipe.timeout_ms, invocation.timeout_ms]
        .iter()
        .any(|it| !(1..=limits::TIMEOUT_MS).contains(it))
    {
        return Err(format!("a timeout must be from 1 to {} ms", limits::TIMEOUT_MS));
    }
    check_invocation(invocation)
}

pub(crate) fn check_environment(environment: &Environment) -> Result<(), String> {
    let Environment { setup, wrapper, env, folder, .. } = environment;
    if wrapper.first().is_some_and(|it| it.trim().is_empty()) {
        return Err("the first word of `wrapper` is empty".to_owned());
    }
    check_words(wrapper.iter().chain([setup, folder]), env.iter())
}

fn check_words<'a>(
    commands: impl Iterator<Item = &'a String>,
    variables: impl Iterator<Item = (&'a String, &'a String)> + Clone,
) -> Result<(), String> {
    let mut names = variables.clone().map(|it| it.0);
    if let Some(name) = names.find(|it| it.is_empty() || it.contains(['=', '\0'])) {
        return Err(format!("{name:?} cannot be the name of a variable"));
    }
    if commands.chain(variables.map(|it| it.1)).any(|it| it.contains('\0')) {
        return Err("a command or variable has a zero byte".to_owned());
    }
    Ok(())
}

/// Whether the path is relative, and names something below its starting point.
pub(crate) fn is_plain(path: &str) -> bool {
    path.len() <= limits::NAME_BYTES
        && path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'))
}
