//! What holds for every generated kernel, over fixed seeds.

use std::{collections::BTreeSet, fs, process::Command};

use archsweep_generate::{
    Answered, ENTRY, Form, Generator, Kernel, LANES, Language, Level, Module, UNIFORMS, UNWRITTEN,
};
use archsweep_model::{Capability, Digest, Release};
use archsweep_reference::{Buffer, End, Launch, Program, Report, buffer_address};

const LANGUAGES: [Language; 2] = [Language::Ptx, Language::Cuda];
const HOPPER: Capability = Capability::new(9, 0);

fn kernels(language: Language, capability: Capability, count: u64) -> Vec<Kernel> {
    let generator = Generator::new(language, Level::new(capability, Release::new(12, 4)));
    (0..count).map(|number| generator.kernel(capability.number().into(), number)).collect()
}

fn module(kernels: &[Kernel]) -> Module {
    Module::of(&Vec::from_iter(kernels))
}

fn run(kernels: &[Kernel], output_bytes: usize) -> Report {
    let Module { source, inputs, .. } = module(kernels);
    let pointers = (0..2).map(|it| buffer_address(it).to_le_bytes().to_vec());
    let outputs = UNWRITTEN.to_le_bytes().repeat(output_bytes / 8);
    let launch = Launch {
        entry: ENTRY.to_owned(),
        grid: [kernels.len() as u32, 1, 1],
        block: [LANES as u32, 1, 1],
        capability: Some(HOPPER),
        parameters: pointers.chain(UNIFORMS.map(|it| it.to_le_bytes().to_vec())).collect(),
        buffers: [inputs, outputs]
            .map(|bytes| Buffer { bytes, output: true, ..<_>::default() })
            .into(),
        ..Launch::default()
    };
    Program::link(&[&source]).unwrap().run(launch, &|| false).unwrap()
}

#[test]
fn kernels_are_valid_come_back_from_storage_and_nearly_all_have_one_answer() {
    for language in LANGUAGES {
        let all = kernels(language, HOPPER, 2000);
        for kernel in &all {
            assert_eq!(
                Kernel::from_stored(&kernel.to_stored()).as_ref(),
                Ok(kernel),
                "{}",
                kernel.code().0
            );
        }
        let answered = all.into_iter().filter_map(Kernel::answered).count();
        assert!(answered > 1500, "{language:?}: {answered}");
    }
}

#[test]
fn no_kernel_has_a_race_a_bad_access_or_an_instruction_that_the_executor_lacks() {
    let report = run(&kernels(Language::Ptx, HOPPER, 2000), 8 << 20);
    assert_eq!(report.end, End::Finished);
    assert_eq!(report.hazards.iter().find(|it| it.kind.is_finding()), None);
}

#[test]
fn a_module_is_exact_and_gives_what_each_of_its_kernels_gives_alone() {
    let all = kernels(Language::Ptx, HOPPER, 1000).into_iter().filter_map(Kernel::answered);
    let (kernels, expected): (Vec<_>, Vec<_>) =
        all.map(|Answered { kernel, expected }| (kernel, expected)).unzip();
    let report = run(&kernels, expected.concat().len());
    assert_eq!((report.end, report.open), (End::Finished, vec![]));
    assert!(report.buffers[1].bytes == expected.concat());
}

#[test]
fn ptxas_takes_what_is_generated_for_each_capability() {
    let (ptxas, folder) =
        (archsweep_testkit::toolkit("12.4").join("bin/ptxas"), tempfile::tempdir().unwrap());
    for (major, minor, count) in [(5, 0, 150), (6, 1, 150), (7, 0, 150), (8, 0, 150), (9, 0, 500)] {
        let (capability, path) = (Capability::new(major, minor), folder.path().join("module.ptx"));
        let module = module(&kernels(Language::Ptx, capability, count));
        assert!(module.needs <= capability);
        fs::write(&path, module.source).unwrap();
        let mut command = Command::new(&ptxas);
        command
            .args(["-O0", &format!("-arch=sm_{major}{minor}"), "-o"])
            .arg(path.with_extension("cubin"));
        // It names all that it refuses before it compiles anything, and may then crash, which hunts report.
        let ran = command.arg(&path).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "sm_{major}{minor}");
        assert!(ran.status.code().is_none_or(|it| it == 0));
    }
}

/// Whoever changes the generator on purpose changes these, and says so in the changelog.
#[test]
fn a_seed_gives_the_same_kernels_on_every_machine() {
    let digests = LANGUAGES.map(|language| {
        let Module { source, inputs, .. } = module(&kernels(language, HOPPER, 200));
        Digest::of(&[source.into_bytes(), inputs].concat()).to_string()[..12].to_owned()
    });
    assert_eq!(digests, ["41ae3b3f637e", "47a62a853472"]);
}

#[test]
fn simplifying_ends_in_little_more_than_what_must_stay() {
    for (language, needle) in [(Language::Ptx, "bfe.s32"), (Language::Cuda, "__popc")] {
        let stays = |it: &Kernel| it.code().0.contains(needle) && it.clone().answered().is_some();
        let mut names = BTreeSet::new();
        for mut kernel in kernels(language, HOPPER, 600).into_iter().filter(stays).take(12) {
            let whole = Form::of(&kernel);
            while let Some(simpler) = kernel.simpler().into_iter().find(stays) {
                assert!(simpler.is_valid());
                kernel = simpler;
            }
            assert_eq!(kernel.code().1, 1, "{}", kernel.code().0);
            assert!(whole.contains(&Form::of(&kernel)), "{}", kernel.code().0);
            names.insert(Form::of(&kernel).name());
        }
        assert_eq!(names.len(), 1, "{names:?}");
    }
}

#[test]
fn kernels_with_one_key_are_alike_whatever_ordinary_operation_shows_it() {
    let all = kernels(Language::Ptx, HOPPER, 600);
    let [shifted, joined, other] =
        [["sub.sat", "shl.b32"], ["sub.sat", "\nor.b32"], ["bfe.s32", "shl.b32"]].map(|needles| {
            let stays = |it: &Kernel| needles.iter().all(|needle| it.code().0.contains(needle));
            let mut kernel = all.iter().find(|it| stays(it)).unwrap().clone();
            while let Some(simpler) = kernel.simpler().into_iter().find(stays) {
                kernel = simpler;
            }
            Form::of(&kernel)
        });
    assert!(!shifted.contains(&joined) && !joined.contains(&shifted));
    assert!(
        shifted.is_like(&joined) && !shifted.is_like(&other),
        "{shifted:?} {joined:?} {other:?}"
    );
}

#[test]
fn damaged_text_is_refused_or_is_a_kernel_that_can_be_used() {
    let mut refused = 0;
    for (number, kernel) in LANGUAGES.iter().flat_map(|&it| kernels(it, HOPPER, 150)).enumerate() {
        let text = kernel.to_stored();
        let digits = Vec::from_iter(text.match_indices(char::is_numeric).map(|it| it.0));
        for (step, by) in [(7, "9"), (13, "65535"), (29, "")] {
            let mut text = text.clone();
            let at = digits[number * step % digits.len()];
            text.replace_range(at..=at, by);
            match Kernel::from_stored(&text) {
                Ok(kernel) => drop((kernel.code(), Form::of(&kernel), kernel.answered())),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn other_inputs_leave_the_code_as_it_is_and_mostly_change_the_answer() {
    for language in LANGUAGES {
        let mut changed = 0;
        for kernel in kernels(language, HOPPER, 100) {
            let other = kernel.with_other_inputs(1);
            assert!(other.is_valid() && other.code() == kernel.code());
            let answers = kernel.answered().zip(other.answered());
            changed += u32::from(answers.is_some_and(|it| it.0.expected != it.1.expected));
        }
        assert!(changed > 50, "{language:?}: {changed}");
    }
}
