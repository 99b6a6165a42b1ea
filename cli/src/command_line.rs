//! The command line as a run keeps it. Reports are forwarded, so it lacks all that is free text for a
//! shell or a program, where secrets stand.

const CUT: &str = "...";

pub fn of_this_process() -> String {
    spelled(std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()))
}

fn spelled(mut words: impl Iterator<Item = String>) -> String {
    let mut shown = vec!["archsweep".into()];
    while let Some(word) = words.next() {
        let (option, joined) = word.split_once('=').map_or((&*word, None), |it| (it.0, Some(it.1)));
        if word == "--" {
            shown.extend([word.into(), quoted(&program(&Vec::from_iter(&mut words)))]);
        } else if ["--webhook", "--environment", "--build"].contains(&option) {
            let value = joined.map(str::to_owned).or_else(|| words.next()).unwrap_or_default();
            let value = match (option, value.split_once('=')) {
                ("--environment", Some((_, ""))) => value,
                ("--environment", Some((name, _))) => format!("{name}={CUT}"),
                ("--build", _) => program(&[value]),
                _ => CUT.to_owned(),
            };
            shown.extend([option.into(), quoted(&value)]);
        } else {
            shown.push(quoted(&without_user(&word)));
        }
    }
    shown.join(" ")
}

/// The first word of a command, unless that sets a variable.
fn program(command: &[String]) -> String {
    let mut words = command.iter().flat_map(|it| it.split_whitespace());
    match (words.next().filter(|it| !it.contains('=')), words.next()) {
        (Some(first), None) => first.to_owned(),
        (Some(first), Some(_)) => format!("{first} {CUT}"),
        (None, _) => CUT.to_owned(),
    }
}

/// A coordinator's address may have a proxy's password.
fn without_user(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn quoted(word: &str) -> Box<str> {
    // shlex would also quote these, which no shell reads in an argument.
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_=,./:".contains(it);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.into(),
        false => shlex::try_quote(word).unwrap_or_default().into(),
    }
}

#[test]
fn it_is_quoted_and_has_no_secret() {
    for (given, kept) in [
        ("canary --reference 7.5,9.0 --case int_*", "canary --reference 7.5,9.0 --case 'int_*'"),
        ("run s --webhook https://chat/key --detach", "run s --webhook ... --detach"),
        ("run s --webhook=https://chat/key?a=b", "run s --webhook ..."),
        ("run s --coordinator=https://me:key@head:1", "run s --coordinator=https://head:1"),
        ("run s --data=s3://lab/a@1", "run s '--data=s3://lab/a@1'"),
        ("check --build make -- ./app", "check --build make -- ./app"),
        ("check --build=make\tKEY=1 -- ./app --key 1", "check --build 'make ...' -- './app ...'"),
        (
            "check --environment a= --environment=b=KEY=1 -- KEY=1 app",
            "check --environment a= --environment b=... -- ...",
        ),
    ] {
        assert_eq!(spelled(given.split(' ').map(str::to_owned)), format!("archsweep {kept}"));
    }
}
