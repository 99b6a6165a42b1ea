//! The command line as a run keeps it. Reports are forwarded, so it has no secret.

const SECRET: &str = "--webhook";

pub fn of_this_process() -> String {
    spelled(std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()))
}

fn spelled(words: impl Iterator<Item = String>) -> String {
    let mut line = "archsweep".to_owned();
    let mut follows_secret = false;
    for word in words {
        let is_secret = std::mem::replace(&mut follows_secret, word == SECRET);
        let shown = match word.split_once('=') {
            _ if is_secret => "URL".into(),
            Some((SECRET, _)) => format!("{SECRET} URL").into(),
            // A coordinator's address may have a proxy's password.
            _ if let Some((scheme, rest)) = word.split_once("://")
                && let Some((_, host)) = rest.rsplit_once('@') =>
            {
                quoted(&format!("{scheme}://{host}"))
            }
            _ => quoted(&word),
        };
        line.extend([" ", &shown]);
    }
    line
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
fn it_can_be_pasted_and_has_no_secret() {
    for (given, kept) in [
        ("canary --reference 7.5,9.0 --case int_*", "canary --reference 7.5,9.0 --case 'int_*'"),
        ("run s --webhook https://chat/key --detach", "run s --webhook URL --detach"),
        ("run s --webhook=https://chat/key?a=b", "run s --webhook URL"),
        ("run s --coordinator=https://me:key@head:1", "run s --coordinator=https://head:1"),
    ] {
        assert_eq!(spelled(given.split(' ').map(str::to_owned)), format!("archsweep {kept}"));
    }
}
