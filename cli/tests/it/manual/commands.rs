//! Takes the commands from the manual's text, and runs those of the guides.
//!
//! A guide's `sh` blocks run in order, in one shell. A command must exit 0, unless its comment says
//! `exits N`. A `text` block straight after one is an excerpt of what its last command prints, in
//! which `...` stands for the rest of a line, or by itself for any lines.
//!
//! A block marked `sh gpu` needs a GPU, so a run that was recorded on one takes its place. One
//! marked `sh tooled` needs more than pip.

use std::{fs, path::Path, process::Command};

use archsweep_testkit::{Site, full_toolkit, hidden_toolkit};
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::{events, pages, root};
use crate::{BINARY, fixtures};

struct Step {
    command: String,
    /// What follows `sh` on the first line of its block.
    needs: String,
    prints: String,
}

fn steps(page: &Path) -> Vec<Step> {
    let (mut steps, mut follows_commands) = (Vec::<Step>::new(), false);
    let mut events = events(page).into_iter();
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) = event else {
            follows_commands = false;
            continue;
        };
        let body = events.by_ref().map_while(|it| match it {
            Event::Text(text) => Some(text.into_string()),
            Event::End(TagEnd::CodeBlock) => None,
            other => panic!("{other:?} in a block of code"),
        });
        let body = String::from_iter(body);
        let (language, needs) = label.split_once(' ').unwrap_or((&label, ""));
        if language == "sh" {
            let step =
                |it: &str| Step { command: it.into(), needs: needs.into(), prints: "".into() };
            steps.extend(body.replace("\\\n", "").lines().filter(|it| !it.is_empty()).map(step));
        } else if language == "text" && follows_commands {
            steps.last_mut().unwrap().prints = body;
        }
        follows_commands = language == "sh";
    }
    steps
}

fn is_excerpt(excerpt: &str, output: &str) -> bool {
    let is_line = |(shown, line): (&&str, &&str)| match shown.strip_suffix("...") {
        Some(start) => line.starts_with(start),
        None => shown == line,
    };
    let (shown, lines) = (Vec::from_iter(excerpt.lines()), Vec::from_iter(output.lines()));
    let mut next = 0;
    shown.split(|it| it.trim() == "...").filter(|it| !it.is_empty()).all(|part| {
        let mut stretches = lines[next..].windows(part.len());
        let found = stretches.position(|it| part.iter().zip(it).all(is_line));
        found.inspect(|at| next += at + part.len()).is_some()
    })
}

/// Runs the steps with these `needs`, in a folder that stands for a checkout.
fn follow(site: &Site, guide: &Path, needs: &str) -> usize {
    for folder in ["configs/examples", "testdata/cases"] {
        fs::create_dir_all(site.path(folder)).unwrap();
        site.copy(&root().join(folder), folder);
    }
    let mut steps = steps(guide);
    if steps.iter().any(|it| it.needs == "gpu") {
        site.copy(&fixtures("inside"), "recorded");
        site.run("import recorded/h200.archive").expect(0, "");
    }
    let is_known = |it: &Step| ["", "gpu", "tooled"].contains(&&*it.needs);
    assert!(steps.iter().all(is_known), "{} has a block with an unknown mark", guide.display());
    steps.retain(|it| it.needs == needs);

    let mut script = "kept=$PWD; PATH=$1:$PATH\n".to_owned();
    for (at, Step { command, .. }) in steps.iter().enumerate() {
        script += &format!("{{ {command}\n}} >$kept/{at}.out 2>&1; echo $? >$kept/{at}.exit\n");
    }
    let mut shell = Command::new("bash");
    for (name, value) in site.command("").get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.args(["-c", &script, "guide"]).arg(site.binary().parent().unwrap());
    archsweep_testkit::succeed(shell.current_dir(site.path("")));

    for (at, Step { command, prints, .. }) in steps.iter().enumerate() {
        let read = |end| fs::read_to_string(site.path(&format!("{at}.{end}"))).unwrap();
        let [output, exit] = ["out", "exit"].map(read);
        let wanted = command.split_once("# exits ").map_or("0", |it| &it.1[..1]);
        let told = format!("{}: `{command}` printed:\n{output}", guide.display());
        assert_eq!(exit.trim(), wanted, "{told}");
        assert!(is_excerpt(prints, &output), "{told}\nThe guide has:\n{prints}");
    }
    steps.len()
}

#[test]
fn the_guides_can_be_followed_with_no_gpu() {
    let guides = pages().into_iter().filter(|it| it.starts_with(root().join("docs/guides")));
    let followed = std::thread::scope(|scope| {
        let start =
            |guide: std::path::PathBuf| scope.spawn(move || follow(&crate::site(), &guide, ""));
        Vec::from_iter(guides.map(start)).into_iter().map(|it| it.join().unwrap()).sum::<usize>()
    });
    assert!(followed >= 20, "only {followed} commands were found");
}

#[test]
#[ignore = "needs micromamba; .ci/run installs it"]
fn tooled_steps_of_the_guides_can_be_followed() {
    let site = Site::new(BINARY);
    let toolkits = site.path("toolkits");
    fs::create_dir(&toolkits).unwrap();
    for toolkit in [hidden_toolkit("12.4"), full_toolkit("13.0")] {
        std::os::unix::fs::symlink(&toolkit, toolkits.join(toolkit.file_name().unwrap())).unwrap();
    }
    let guide = root().join("docs/guides/application.md");
    assert!(follow(&site.set("ARCHSWEEP_TOOLKITS", toolkits), &guide, "tooled") > 0);
}

/// Also those that need a GPU or a fleet. `--help` ends a command once the words before it are read.
#[test]
fn every_command_in_the_manual_has_options_that_exist() {
    let (site, mut tried) = (Site::new(BINARY), 0);
    for step in pages().iter().flat_map(|it| steps(it)) {
        let Some(line) = step.command.strip_prefix("archsweep ") else { continue };
        let words = shlex::split(line).unwrap_or_else(|| panic!("`{line}` has an open quote"));
        let is_own = |it: &String| it != "--" && !it.starts_with(['>', '|', '&', '$']);
        let mut command = site.command("");
        let output = command.args(words.into_iter().take_while(is_own)).arg("--help").output();
        let ran = archsweep_testkit::Ran::from(output.unwrap());
        assert_eq!(ran.code, Some(0), "`{line}`: {}", ran.stderr);
        tried += 1;
    }
    assert!(tried >= 40, "only {tried} commands were found");
}

#[test]
fn an_excerpt_keeps_the_order_and_the_neighbours_of_its_lines() {
    let output = "one\ntwo of them\nthree\nfour\n";
    for (excerpt, fits) in [
        ("two of them\nthree", true),
        ("one\n  ...\nfour", true),
        ("one\ntwo...", true),
        ("one\nthree", false),
        ("four\n...\none", false),
        ("two", false),
    ] {
        assert_eq!(is_excerpt(excerpt, output), fits, "{excerpt}");
    }
}
