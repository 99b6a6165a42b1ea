//! `check`: `run` with the current folder as a suite of one program.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use archsweep_loader::{Bundle, load_text};
use archsweep_model::{Capability, DeviceKind, Exit, Work};
use clap::Args;
use toml::{Table, Value, toml};

use super::{offers, run};
use crate::{arguments::RunOptions, machine::Machine};

const PLAIN_BACK_END: &str = "-Xptxas=-O0";

#[derive(Args)]
pub struct CheckOptions {
    /// Builds the program, in a copy of this folder, such as `make` [default: run it as it is]
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// A set of nvcc's flags to compare, such as `exact=-fmad=false`; `default=` has none (repeatable)
    #[arg(long, value_name = "NAME=FLAGS", requires = "build", value_parser = named, allow_hyphen_values = true)]
    pub flags: Vec<(String, String)>,
    /// Installed software to compare, such as 'old=module load app/1', from the oldest on (repeatable)
    #[arg(long = "environment", value_name = "NAME=SETUP", value_parser = named)]
    pub environments: Vec<(String, String)>,
    /// A file or folder that the program reads, and that stays where it is (repeatable)
    #[arg(long, value_name = "PATH")]
    pub data: Vec<String>,
    /// What this folder holds and the program does not need, such as '*.log' (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub leave_out: Vec<String>,
    /// Also write the suite to this new file, for `run`
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunOptions,
    /// The program and its arguments, or one word of shell text
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<String>,
}

fn named(text: &str) -> Result<(String, String), String> {
    let split = text.split_once('=').filter(|it| !it.0.trim().is_empty() && !it.0.starts_with('-'));
    let (name, value) = split.ok_or(format!("give it a name first, as in 'mine={text}'"))?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub async fn check(machine: &Machine, options: &CheckOptions) -> Result<Exit> {
    let folder = env::current_dir().context("cannot find the current folder")?;
    let mut matrix = matrix(options)?;
    let load = |matrix: &Table| -> Result<Bundle> {
        let text = suite(options, matrix, ".")?;
        Ok(load_text("the command line", &text, &folder, &options.run.request())?)
    };
    let mut bundle = load(&matrix)?;
    if let Some(capability) = only_cell(machine, options, &bundle).await? {
        if options.build.is_some() {
            add_what_can_be_had(&mut matrix, options, capability);
            bundle = load(&matrix)?;
            eprintln!(
                "Nothing else varies here, so the build is compared with one under {PLAIN_BACK_END}, \
                 with the driver's JIT and with the reference executor."
            );
        } else {
            eprintln!(
                "With no --build nothing varies here, so each kernel that comes with its PTX is \
                 compared with the driver's JIT and with the reference executor."
            );
        }
    }
    if let Some(file) = &options.save {
        save(options, &matrix, &folder, file)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    run::run(machine, bundle, &options.run).await
}

fn matrix(options: &CheckOptions) -> Result<Table> {
    let toolkits = Vec::from_iter(options.run.selection.toolkits.iter().map(ToString::to_string));
    ensure!(
        toolkits.is_empty() || options.build.is_some(),
        "--toolkit needs --build, the command that builds the program, such as --build make"
    );
    let mut flags = Table::new();
    for (name, set) in &options.flags {
        let is_new = flags.insert(name.clone(), flag_set(set)).is_none();
        ensure!(is_new, "--flags names `{name}` twice");
    }
    let mut environments = Table::new();
    for (name, setup) in &options.environments {
        let setup = setup.clone();
        let is_new = environments.insert(name.clone(), toml! { setup = setup }.into()).is_none();
        ensure!(is_new, "--environment names `{name}` twice");
    }
    let mut matrix = Table::new();
    matrix.extend((!toolkits.is_empty()).then(|| ("toolkits".to_owned(), toolkits.into())));
    matrix.extend((!flags.is_empty()).then(|| ("flags".to_owned(), flags.into())));
    matrix.extend(
        (!environments.is_empty()).then(|| ("environments".to_owned(), environments.into())),
    );
    Ok(matrix)
}

fn flag_set(text: &str) -> Value {
    if text.trim().is_empty() { Value::Array(Vec::new()) } else { text.into() }
}

/// The GPU's capability, if the run would have one cell and nothing to hold it against.
async fn only_cell(
    machine: &Machine,
    CheckOptions { run: options, flags, environments, .. }: &CheckOptions,
    bundle: &Bundle,
) -> Result<Option<Capability>> {
    let varies = flags.len() > 1 || environments.len() > 1 || options.selection.toolkits.len() > 1;
    if varies || options.baseline.is_some() || options.devices.slurm {
        return Ok(None);
    }
    let suite = Arc::new(bundle.suite.clone());
    let plan = offers::plan(machine, &suite, &options.fleet).await?;
    // A second GPU of one model runs the same code, and so shows no fault of a compiler.
    let mut builds = plan.cells.iter().filter(|it| matches!(it.work, Work::Build(_)));
    let Some(first) = builds.next() else { return Ok(None) };
    let class = &plan.classes[first.class as usize];
    let is_alone = builds.all(|it| (it.work == first.work) && it.class == first.class);
    Ok((is_alone && class.kind == DeviceKind::Gpu).then_some(class.compute_capability))
}

fn add_what_can_be_had(matrix: &mut Table, options: &CheckOptions, capability: Capability) {
    let (name, given) = options.flags.first().cloned().unwrap_or(("default".into(), String::new()));
    let plain = format!("{name}-O0");
    let with_plain = format!("{given} {PLAIN_BACK_END}").trim().to_owned();
    let flags = Table::from_iter([(name, flag_set(&given)), (plain.clone(), with_plain.into())]);
    let jit = format!("compute_{}{}", capability.major, capability.minor);
    matrix.extend(toml! {
        targets = ["native", (jit.clone())]
        flags = flags
        exclude = [{ target = (jit.clone()), flags = (plain.clone()) }]
        controls = [{ target = jit }, { flags = plain }]
    });
}

fn suite(options: &CheckOptions, matrix: &Table, dir: &str) -> Result<String> {
    // One word with spaces in it is shell text, as `--build` is.
    let run = match &options.command[..] {
        [text] if !Path::new(text).is_file() => text.clone(),
        // Quoted, `NAME=value` would be taken for the command.
        words => {
            let is_setting =
                words.first().is_some_and(|it| it.contains('=') && !Path::new(it).is_file());
            shlex::try_join(
                is_setting.then_some("env").into_iter().chain(words.iter().map(String::as_str)),
            )?
        }
    };
    let name = &*case_name(&run);
    let mut program = toml! { name = name dir = dir };
    program.extend(options.build.clone().map(|it| ("build".to_owned(), it.into())));
    program.insert("run".to_owned(), run.into());
    for (key, paths) in [("data", &options.data), ("leave_out", &options.leave_out)] {
        program.extend((!paths.is_empty()).then(|| (key.to_owned(), paths.clone().into())));
    }
    let mut suite = toml! { name = name };
    suite.extend((!matrix.is_empty()).then(|| ("matrix".to_owned(), matrix.clone().into())));
    suite.insert("program".to_owned(), Value::Array(vec![program.into()]));
    Ok(toml::to_string(&suite)?)
}

/// The first word of the command or, behind an interpreter or a launcher, what that runs.
fn case_name(run: &str) -> String {
    const LAUNCHERS: [&str; 5] = ["python", "mpirun", "mpiexec", "srun", "torchrun"];
    const PREPARE: [&str; 6] = ["cd", ".", "source", "export", "module", "set"];
    let words = shlex::split(&run.replace("; ", " && ")).unwrap_or_default();
    let mut commands = words
        .split(|it| it == "&&")
        .filter(|it| it.first().is_some_and(|it| !PREPARE.contains(&&**it)));
    let words =
        commands.next().into_iter().flatten().filter(|it| !it.contains('=') && *it != "env");
    let files =
        Vec::from_iter(words.map(Path::new).filter_map(|it| Some((it, it.file_name()?.to_str()?))));
    let Some(&(_, first)) = files.first() else { return "program".to_owned() };
    let is_launcher = |name: &str| LAUNCHERS.iter().any(|it| name.starts_with(it));
    let is_program = |(path, name): &&(&Path, &str)| {
        !is_launcher(name) && (path.starts_with(".") || name.ends_with(".py"))
    };
    let is_operand = |pair: &&[(&Path, &str)]| pair.iter().all(|it| !it.1.starts_with('-'));
    let operand = files.windows(2).find(is_operand).map(|it| &it[1]);
    let launched = files.iter().find(is_program).or(operand).filter(|_| is_launcher(first));
    launched.map_or(first, |it| it.1.trim_end_matches(".py")).to_owned()
}

/// Refuses to replace a file that says something else, since its owner may have added to it.
fn save(options: &CheckOptions, matrix: &Table, folder: &Path, file: &Path) -> Result<()> {
    let home = archsweep_loader::disk::folder_of(file).canonicalize()?;
    let dir = pathdiff::diff_paths(folder.canonicalize()?, home).unwrap_or(folder.to_owned());
    let dir = dir.to_str().context("the folder's path is not UTF-8")?;
    // A set-up starts in the suite's folder.
    let mut matrix = matrix.clone();
    let environments = matrix.get_mut("environments").and_then(Value::as_table_mut);
    for (_, environment) in environments.into_iter().flatten().filter(|_| !dir.is_empty()) {
        if let Some(Value::String(setup)) =
            environment.get_mut("setup").filter(|it| it.as_str() != Some(""))
        {
            *setup = format!("cd {}; {setup}", shlex::try_quote(dir)?);
        }
    }
    let text = suite(options, &matrix, if dir.is_empty() { "." } else { dir })?;
    if fs::read_to_string(file).is_ok_and(|it| it == text) {
        return Ok(());
    }
    Ok(fs::File::create_new(file)?.write_all(text.as_bytes())?)
}
