//! Writes `repro.sh`: a fixed script around the commands of this case.

use archsweep_model::{BuildSpec, SourceKind, Status, Target};
use archsweep_toolchain::{NvccSteps, check_nvcc_paths};

use crate::{ReproError, Reproducer, Side, Sign};

impl Reproducer {
    pub(super) fn script(&self) -> Result<String, ReproError> {
        let sources = &self.kernel.sources;
        check_nvcc_paths(sources).map_err(|it| ReproError::Refused(it.message))?;
        let sought = match self.sign {
            Sign::Difference => "difference",
            Sign::Hazard => "hazard",
            Sign::Failure(Status::BuildFailed) if self.actual.artifact.is_none() => "build_failure",
            _ => "misbehaviour",
        };
        let control = match self.control {
            None => "none",
            Some(_) if self.is_self_contained() => "here",
            Some(_) => "elsewhere",
        };
        let mut case = format!(
            "problem={}\nsought={sought}\ncontrol={control}\nhas_right_answer={}\nworkdir={}\nunits=({})\n",
            quote(&self.problem()),
            yes_or_no(self.has_right_answer),
            quote(&sources.workdir),
            words(sources.units.iter().map(|unit| as_path(unit))),
        );
        case += &self.functions("actual", &self.actual)?;
        if let Some(control) = &self.control {
            case += &self.functions("control", control)?;
        }
        Ok(include_str!("script.sh").replacen("# @CASE@\n", &case, 1))
    }

    fn functions(&self, role: &str, side: &Side) -> Result<String, ReproError> {
        let spec = self.build_spec(side);
        let is_cuda = spec.sources.kind() == SourceKind::Cuda;
        let is_assembled = spec.compiler.is_some()
            && spec.arch.is_some_and(|it| it.kind == archsweep_model::ArchKind::Real);
        let steps = if is_cuda || is_assembled {
            // Flags of ptxas that the driver lacks did nothing on a reference device either.
            let as_recorded = || NvccSteps::of(&BuildSpec { arch: side.built_for, ..spec.clone() });
            Some(NvccSteps::of(&spec).or_else(|_| as_recorded()).map_err(|failure| {
                ReproError::Refused(format!(
                    "no nvcc command stands for this build: {}",
                    failure.message
                ))
            })?)
        } else {
            None
        };
        let is_native =
            side.target == Target::Native && side.artifact.is_some() && spec.arch == side.built_for;
        let arch = match steps.as_ref().and_then(|it| it.arch) {
            Some(_) if is_native => "native".to_owned(),
            arch => arch.map(|it| it.to_string()).unwrap_or_default(),
        };
        let jit = steps.as_ref().map(|it| it.jit).or(side.artifact.as_ref().map(|it| it.image.jit));
        let jit = jit.unwrap_or_default();
        let [level, registers] =
            [jit.optimization_level, jit.max_registers].map(|it| it.map_or(-1, i64::from));
        let images = match &steps {
            Some(steps) => Vec::from_iter(steps.images.iter().map(|it| format!("\"$out/{it}\""))),
            None => vec!["\"$out/src/$workdir/${units[0]}\"".to_owned()],
        };

        let names = self.kernel.names();
        let spelled = Vec::from_iter(names.all());
        let lowered = match &side.artifact {
            Some(it) => {
                Vec::from_iter(std::iter::once(&it.lowered_name).chain(&it.lowered_symbols))
            }
            None => spelled.clone(),
        };
        let mut body = Vec::new();
        if let Some(steps) = &steps {
            let target = if arch.is_empty() { "" } else { " \"-arch=$arch\"" };
            let flags = format!("{}{target}", words(&steps.flags));
            let flags = flags.trim_start();
            for (index, (name, lowered)) in spelled.iter().zip(&lowered).enumerate() {
                // An overload is picked by its parameters, which an address cannot state.
                if is_cuda && (name != lowered || name.contains('<')) && !name.ends_with(')') {
                    let line = format!("void* repro_name_{index} = (void*)&{name};");
                    body.push(format!("require {} {flags}", quote(&line)));
                }
            }
            let language = if is_cuda { " -x=cu" } else { "" };
            for (index, step) in steps.units.iter().enumerate() {
                let (options, output) = (words(&step.options), &step.output);
                body.push(format!("compile {flags} {options}{language} \"${{units[{index}]}}\" -o \"$out/{output}\" || return"));
            }
            if let Some(link) = &steps.link {
                let objects = steps.units.iter().map(|it| format!(" \"$out/{}\"", it.output));
                let (options, objects) = (words(&link.options), objects.collect::<String>());
                body.push(format!(
                    "compile {flags} {options}{objects} -o \"$out/{}\"",
                    link.output
                ));
            }
        } else {
            body.push("echo 'the case brings its own compiled code'".to_owned());
        }
        Ok(format!(
            "\ndescribe_{role}() {{\n  title={}\n  recorded={}\n  arch={}\n  needs_gpu={}\n}}\n\n\
             compile_{role}() {{\n  \
             # The driver's optimisation level and register limit, whether it links, the names, the code.\n  \
             launch_words=({level} {registers} {} {} {})\n  {}\n}}\n",
            quote(&side.when),
            quote(&format!("{} on {}", side.toolkit(), side.machine())),
            quote(&arch),
            yes_or_no(side.artifact.is_some()),
            u8::from(steps.is_some_and(|it| it.driver_links)),
            words(&lowered),
            images.join(" "),
            body.join("\n  "),
        ))
    }
}

fn yes_or_no(answer: bool) -> &'static str {
    if answer { "yes" } else { "no" }
}

/// Keeps a file's name from reading as an option.
fn as_path(unit: &str) -> String {
    if unit.starts_with('-') { format!("./{unit}") } else { unit.to_owned() }
}

pub(super) fn words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(words.into_iter().map(|it| quote(it.as_ref()))).join(" ")
}

fn quote(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}
