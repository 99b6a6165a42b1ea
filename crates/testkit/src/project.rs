//! A user's folder with a suite in it.

use std::{fs, io::Read, path::PathBuf};

use archsweep_loader::{Bundle, LoadError, load};
use archsweep_model::{Digest, Request};

pub const OUT: &str = r#"{ name = "out", type = "f32", count = 4, output = true }"#;

pub struct Project(tempfile::TempDir);

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("k.cu", "__global__ void k(float* out) {}");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn load(&self, suite: impl AsRef<[u8]>) -> Result<Bundle, LoadError> {
        self.load_with(suite, &Request::default())
    }

    /// Whatever loads must also pass the coordinator's check.
    pub fn load_with(
        &self,
        suite: impl AsRef<[u8]>,
        overrides: &Request,
    ) -> Result<Bundle, LoadError> {
        load(&self.write("suite.toml", suite), overrides)
            .inspect(|it| archsweep_suite::validate(&it.suite).unwrap())
    }

    /// The message of a failed load, without the folder.
    pub fn error(&self, suite: &str) -> String {
        self.load(suite).unwrap_err().to_string().replace(self.path("").to_str().unwrap(), "")
    }
}

/// A case of six lines, with `more` from the seventh on.
pub fn case(name: &str, args: &str, more: &str) -> String {
    format!(
        "[[kernel]]\nname = \"{name}\"\nsources = [\"k.cu\"]\ngrid = [1]\nblock = [4]\nargs = [{args}]\n{more}\n"
    )
}

pub fn blob(bundle: &Bundle, digest: Digest) -> Vec<u8> {
    let (size, mut reader) = bundle.open(digest).unwrap();
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    assert_eq!((bytes.len() as u64, Digest::of(&bytes)), (size, digest));
    bytes
}

/// Removes, repeats or overwrites a few short stretches.
pub fn mutate(original: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    const WORDS: &[&str] = &[
        "0",
        "-1",
        "1e999",
        "nan",
        "99999999999999999999",
        "[]",
        "{}",
        "\"\"",
        "é",
        "\n",
        "(",
        "<",
        ">",
        "{",
        "}",
        "\\",
        "\"",
        "/*",
    ];
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..3) {
        let start = rng.usize(..bytes.len());
        let word = bytes[start..].iter().take_while(|it| it.is_ascii_alphanumeric()).count();
        let end = bytes.len().min(start + if rng.bool() { word } else { rng.usize(..6) });
        let replacement = match rng.u8(..4) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(2),
            2 => vec![rng.u8(..)],
            _ => WORDS[rng.usize(..WORDS.len())].into(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}
