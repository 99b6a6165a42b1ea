//! The include scan, checked against a real preprocessor.

use std::{os::unix::fs::symlink, path::Path, process::Command};

use archsweep_loader::load;
use archsweep_model::Request;
use archsweep_testkit::project::{OUT, Project, blob, case};

fn preprocess(folder: &Path, unit: &str, flags: &[String]) -> String {
    let output = Command::new("cc")
        .args(["-E", "-P", "-w", "-x", "c", unit])
        .args(flags)
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Loads a case for `suite/k.cu`, and gives its files. Alone, they must preprocess as the project did.
fn bundled(project: Project, options: &[&str]) -> Vec<String> {
    let options: Vec<_> = options.iter().map(|&it| it.to_owned()).collect();
    let suite =
        project.write("suite/suite.toml", case("a", OUT, &format!("options = {options:?}")));
    let bundle = load(&suite, &Request::default()).unwrap();
    let original = preprocess(&project.path("suite"), "k.cu", &options);
    drop(project);

    let (builder, kernel) = (Project::new(), bundle.suite.cases[0].kernel().unwrap());
    for (path, digest) in &kernel.sources.files {
        builder.write(&format!("tree/{path}"), blob(&bundle, *digest));
    }
    let workdir = builder.path("tree").join(&kernel.sources.workdir);
    assert_eq!(preprocess(&workdir, &kernel.sources.units[0], &kernel.options), original);
    kernel.sources.files.keys().cloned().collect()
}

/// Each file also holds its own name, so that taking the wrong one shows.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    for (name, text) in files {
        project.write(name, format!("{text}\n\"{name}\"\n"));
    }
    project
}

#[test]
fn a_case_brings_what_it_includes_and_nothing_else() {
    let unit = "#include \"a.h\"\r\n # /* \n */ include \\\n<b.h>\n// #include \"no.h\"\n/*\n#include \"no.h\"\n*/\n\"/*\"\n\
                #if __has_include(\"probed.h\")\nyes\n#endif\n#include <stddef.h>";
    let project = project(&[
        ("suite/k.cu", unit),
        ("suite/a.h", "#pragma once\n#include \"cycle.h\""),
        ("suite/cycle.h", "#pragma once\n#include \"a.h\""),
        ("suite/b.h", ""),
        ("suite/no.h", ""),
        ("suite/probed.h", ""),
        ("suite/one/b.h", "#include_next <b.h>\n#include <c.h>"),
        ("suite/one/c.h", ""),
        ("suite/two/b.h", ""),
        ("suite/two/c.h", ""),
        ("suite/two/forced.h", ""),
    ]);
    let files = bundled(project, &["-isystem", "two", "-Ione", "-include", "forced.h"]);
    assert_eq!(
        files,
        ["a.h", "cycle.h", "k.cu", "one/b.h", "one/c.h", "probed.h", "two/b.h", "two/forced.h"]
    );
}

#[test]
fn paths_may_be_absolute_or_leave_the_folder() {
    let project = project(&[("up.h", ""), ("lib/a.h", ""), ("far/b.h", ""), ("suite/empty/x", "")]);
    let far = project.path("far/b.h");
    project.write(
        "suite/k.cu",
        format!("#include \"empty/../../up.h\"\n#include <a.h>\n#include <{}>\n", far.display()),
    );
    let flag = format!("-I{}", project.path("lib").display());
    assert_eq!(
        bundled(project, &[&flag]),
        ["far/b.h", "lib/a.h", "suite/empty/.keep", "suite/k.cu", "up.h"]
    );
}

#[test]
fn symbolic_links_are_followed_as_the_compiler_follows_them() {
    let project = project(&[
        ("suite/k.cu", "#include \"link/a.h\"\n#include \"link/again/a.h\""),
        ("vendor/include/a.h", "#pragma once\n#include \"../b.h\"\n#include \"again/a.h\""),
        ("vendor/b.h", ""),
        ("suite/b.h", ""),
    ]);
    symlink("../vendor/include", project.path("suite/link")).unwrap();
    symlink(".", project.path("vendor/include/again")).unwrap();
    assert_eq!(bundled(project, &[]), ["b.h", "k.cu", "link/a.h", "link/again/a.h"]);
}

#[test]
fn two_files_that_would_share_a_path_are_refused() {
    let project = project(&[
        ("k.cu", "#include \"b.h\"\n#include \"link/../b.h\""),
        ("b.h", ""),
        ("far/b.h", ""),
        ("far/in/x", ""),
    ]);
    symlink("far/in", project.path("link")).unwrap();
    assert!(project.error(&case("a", OUT, "")).contains("would both be b.h"));
}

#[test]
fn computed_includes_are_followed() {
    let with = |unit| {
        project(&[
            ("suite/k.cu", unit),
            ("suite/a.h", "#define NEXT \"sub/b.h\""),
            ("suite/sub/b.h", ""),
            ("suite/c.h", ""),
            ("suite/notes.txt", ""),
        ])
    };
    let named = "#define FIRST CHOICE\n#include FIRST\n#include NEXT\n#ifdef PLUGIN\n#include PLUGIN\n#endif";
    assert_eq!(bundled(with(named), &["-DCHOICE=\"a.h\""]), ["a.h", "k.cu", "sub/b.h"]);
    let assembled = "#define TEXT(x) #x\n#define HEADER(x) TEXT(sub/x.h)\n#include HEADER(b)";
    assert_eq!(bundled(with(assembled), &[]), ["a.h", "c.h", "k.cu", "sub/b.h"]);
}

#[test]
fn a_changed_header_changes_only_the_cases_that_include_it() {
    let project =
        project(&[("k.cu", "#include HEADER"), ("a/x.h", ""), ("b/x.h", ""), ("b/y.h", "")]);
    let suite = [
        case("a", OUT, "options = ['-Ia', '-DHEADER=<x.h>']"),
        case(
            "both",
            OUT,
            "options = '-DHEADER=<x.h>'\nmatrix.flags = { a = '--include-path=a,b', b = '-Xcompiler=-O2,-Ib' }",
        ),
        case("b", OUT, "options = ['-Ib', '-DHEADER=<x.h>']"),
        case("other", OUT, "options = ['-Ib', '-DHEADER=<y.h>']"),
    ];
    let before = project.load(suite.concat()).unwrap().suite.cases;
    project.write("b/x.h", "changed");
    let after = project.load(suite.concat()).unwrap().suite.cases;
    assert!(
        before.iter().zip(&after).filter(|(a, b)| a != b).map(|(a, _)| &a.name).eq(["both", "b"])
    );
}

#[test]
fn random_trees_preprocess_as_the_originals_do() {
    const FOLDERS: [&str; 4] = ["suite", "suite/in", "lib", "lib/in"];
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..25 {
        let project = Project::new();
        let mut includes = |below: usize| -> String {
            let line = |header| {
                let path =
                    format!("{}{header}.h", ["", "", "in/", "../", "../lib/"][rng.usize(..5)]);
                let name = if rng.bool() { format!("<{path}>") } else { format!("\"{path}\"") };
                format!("#if __has_include({name})\n#include {name}\n#endif\n")
            };
            (0..below).map(line).collect()
        };
        project.write("suite/k.cu", includes(5));
        for (folder, header) in FOLDERS.iter().flat_map(|it| (0..5).map(move |header| (it, header)))
        {
            project.write(
                &format!("{folder}/{header}.h"),
                format!("{}\"{folder}/{header}\"\n", includes(header)),
            );
        }
        let mut options = ["-I../lib", "-Iin", "-isystem../lib/in", "-I."];
        rng.shuffle(&mut options);
        bundled(project, &options[..rng.usize(..4)]);
    }
}

#[test]
fn a_toolkit_s_own_include_folder_is_refused() {
    let project = project(&[("cuda/include/cuda_runtime.h", "")]);
    let error = project.error(&case("a", OUT, "options = '-Icuda/include'"));
    assert!(error.starts_with("suite.toml:7: cuda/include has one toolkit's headers"), "{error}");
}
