//! What a presented token may do. The files are read for each question, so a change counts at once.

use std::{
    collections::BTreeSet,
    fs,
    io::{
        ErrorKind, {self},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use archsweep_model::Digest;
use archsweep_store::{Home, Role};
use subtle::ConstantTimeEq;

use crate::{CoordinatorError, Settings};

/// A shorter token in a site's own file could be guessed.
const LEAST_CHARS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("the call carries no token")]
    NoToken,
    #[error("the token is not this coordinator's, or was revoked")]
    Unknown,
    #[error("the token lacks the role {0}")]
    Lacks(String),
    /// The cause is in the coordinator's log, since the caller is a stranger so far.
    #[error("the coordinator cannot read its tokens")]
    Unreadable,
}

#[derive(Clone)]
pub struct Access(Arc<Sources>);

struct Sources {
    home: Home,
    /// The token that has every role, unless that is the home's.
    fixed: Option<String>,
    files: Vec<(Role, PathBuf)>,
}

impl Access {
    pub fn new(settings: &Settings) -> Self {
        let fixed = (!settings.follows_home_token).then(|| settings.token.trim().to_owned());
        let (home, files) = (settings.home.clone(), settings.token_files.clone());
        Self(Arc::new(Sources { home, fixed, files }))
    }

    /// Passes if the token has any of these roles. `submit` includes `read`.
    pub async fn check(&self, token: Option<&str>, any_of: &[Role]) -> Result<(), Denial> {
        self.look_up(token).await?.check(any_of)
    }

    pub(crate) async fn look_up(&self, token: Option<&str>) -> Result<Standing, Denial> {
        let (sources, token) = (self.0.clone(), token.ok_or(Denial::NoToken)?.trim().to_owned());
        let looked_up = tokio::task::spawn_blocking(move || sources.look_up(&token)).await;
        looked_up.map_err(|_| Denial::Unreadable)
    }
}

/// What each source says of one token, in a fixed order.
#[derive(Clone)]
pub(crate) struct Standing(Vec<Answer>);

#[derive(Clone)]
enum Answer {
    Grants(BTreeSet<Role>),
    /// The source cannot be used, for this cause, and may well have the token.
    Unsure(String),
    /// The source cannot be used, for this cause, and the token is plainly not in it.
    Gone(String),
}

impl Standing {
    /// One source that cannot be read does not lock out the tokens of the others.
    pub fn check(&self, any_of: &[Role]) -> Result<(), Denial> {
        let (mut held, mut trouble) = (BTreeSet::<Role>::new(), None);
        for answer in &self.0 {
            match answer {
                Answer::Grants(roles) => held.extend(roles),
                Answer::Unsure(cause) | Answer::Gone(cause) => trouble = Some(cause),
            }
        }
        match trouble {
            _ if held.iter().any(|held| any_of.iter().any(|&it| held.includes(it))) => Ok(()),
            _ if !held.is_empty() => {
                Err(Denial::Lacks(Vec::from_iter(any_of.iter().map(Role::to_string)).join(" or ")))
            }
            None => Err(Denial::Unknown),
            Some(cause) => {
                tracing::error!("{cause}");
                Err(Denial::Unreadable)
            }
        }
    }

    /// For a call that is open: a source that cannot tell keeps the word that it gave `earlier`,
    /// so its trouble neither cuts off its own tokens nor shelters another source's.
    pub fn since(mut self, earlier: &Self) -> Self {
        for (index, answer) in self.0.iter_mut().enumerate() {
            let granted = match earlier.0.get(index) {
                Some(Answer::Grants(roles)) => roles.clone(),
                _ => BTreeSet::new(),
            };
            match answer {
                Answer::Grants(_) => {}
                Answer::Gone(_) if !granted.is_empty() => {}
                Answer::Gone(_) | Answer::Unsure(_) => *answer = Answer::Grants(granted),
            }
        }
        self
    }
}

impl Sources {
    fn look_up(&self, token: &str) -> Standing {
        // Digests are compared, so that the time taken shows neither bytes nor length.
        let given = Digest::of(token.as_bytes());
        let is_given = |known: &str| bool::from(Digest::of(known.as_bytes()).0.ct_eq(&given.0));
        let own = self.fixed.clone().map_or_else(|| self.home.token(), |it| Ok(Some(it)));
        if own.as_ref().is_ok_and(|it| it.as_deref().is_some_and(is_given)) {
            return Standing(vec![Answer::Grants(Role::ALL.into())]);
        }
        let made = self.home.tokens().find(token).map(|it| it.map(|grant| grant.roles));
        let of_home = [own.map(|_| None), made].map(|found| match found {
            Ok(roles) => Answer::Grants(roles.unwrap_or_default()),
            Err(error) => Answer::Unsure(error.to_string()),
        });
        let of_files = self.files.iter().map(|(role, path)| ask_file(path, *role, is_given));
        Standing(of_home.into_iter().chain(of_files).collect())
    }
}

fn ask_file(path: &Path, role: Role, is_given: impl Fn(&str) -> bool) -> Answer {
    let (may_have_it, error) = match read_text(path) {
        Err(cause) => (cause.kind() != ErrorKind::NotFound, CoordinatorError::file(path, cause)),
        Ok(text) => {
            let has_it = lines(&text).any(|(_, line)| is_given(line));
            match check_lines(path, &text) {
                Ok(()) => return Answer::Grants(has_it.then_some(role).into_iter().collect()),
                Err(error) => (has_it, error),
            }
        }
    };
    if may_have_it { Answer::Unsure(error.to_string()) } else { Answer::Gone(error.to_string()) }
}

pub(crate) fn check_token_file(path: &Path) -> Result<(), CoordinatorError> {
    let text = read_text(path).map_err(|cause| CoordinatorError::file(path, cause))?;
    check_lines(path, &text)
}

fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

fn check_lines(path: &Path, text: &str) -> Result<(), CoordinatorError> {
    let is_token = |it: &str| it.len() >= LEAST_CHARS && it.bytes().all(|it| it.is_ascii_graphic());
    let Some((number, _)) = lines(text).find(|(_, line)| !is_token(line)) else { return Ok(()) };
    let why = format!("line {number} is not {LEAST_CHARS} or more visible ASCII characters");
    Err(CoordinatorError::file(path, why))
}

/// One token on each, with its number. Blank lines and those that start with `#` are left out.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

#[test]
fn an_open_call_outlasts_only_the_trouble_of_its_own_source() {
    const TOKEN: &str = "a-token-of-the-site";
    let folder = tempfile::tempdir().unwrap();
    let [own, other] = ["own", "other"].map(|it| folder.path().join(it));
    let files = vec![(Role::Agent, own.clone()), (Role::Read, other)];
    let sources = Sources { home: Home::at(folder.path().to_owned()), fixed: None, files };
    fs::write(&own, TOKEN).unwrap();
    let admitted = sources.look_up(TOKEN);
    let recheck = || sources.look_up(TOKEN).since(&admitted).check(&[Role::Agent]);

    for (text, right) in [
        (TOKEN, Ok(())),
        (&format!("{TOKEN}\ntypo"), Ok(())),
        ("typo", Err(Denial::Unreadable)),
        ("", Err(Denial::Unknown)),
    ] {
        fs::write(&own, text).unwrap();
        assert_eq!(recheck(), right, "{text}");
    }
    fs::remove_file(&own).unwrap();
    assert_eq!(recheck(), Err(Denial::Unreadable));
    fs::create_dir(&own).unwrap();
    assert_eq!(recheck(), Ok(()), "a failed read takes no token away");
}

#[test]
fn a_token_file_from_windows_gives_its_tokens() {
    let text = "\u{feff}# Zoë\r\n0123456789abcdef\r\n";
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.as_bytes(), &wide, b"# Zo\xEB\r\n0123456789abcdef"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        let answer = ask_file(file.path(), Role::Read, |it| it == "0123456789abcdef");
        assert_eq!(Standing(vec![answer]).check(&[Role::Read]), Ok(()));
    }
}
