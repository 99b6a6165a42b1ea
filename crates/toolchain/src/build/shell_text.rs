//! nvcc joins its arguments into lines for `sh`. It puts paths and macros in double quotes, where
//! `$` and backticks still act, and passes the values of flags such as `-Xcompiler` on bare. What
//! the shell would not take as text is refused here, for builds and for reproducers.

use std::path::Path;

use archsweep_model::{BuildFailure, Sources};
use archsweep_nvcc_flags::{Flag, Flags};

use crate::failure::{not_run, unsupported};

const IN_QUOTES: [char; 4] = ['$', '`', '"', '\\'];
const OPERATORS: [char; 8] = [';', '&', '|', '<', '>', '(', ')', '#'];
const PATH_FLAGS: [&str; 4] = ["I", "L", "isystem", "include"];

/// Headers are not checked, since only the preprocessor sees their names.
pub fn check_nvcc_paths(sources: &Sources) -> Result<(), BuildFailure> {
    let mut paths = sources.units.iter().chain([&sources.workdir]);
    paths.find(|it| it.contains(IN_QUOTES)).map_or(Ok(()), |path| {
        Err(unsupported(format!(
            "nvcc hands paths to a shell, which would not take {path:?} as text; rename it"
        )))
    })
}

pub(super) fn check_flags(flags: &Flags) -> Result<(), BuildFailure> {
    flags.0.iter().find(|flag| !stays_text(flag)).map_or(Ok(()), |flag| {
        Err(unsupported(format!(
            "nvcc hands flags to a shell, which would not take {:?} as text; change it",
            flag.written()
        )))
    })
}

pub(super) fn check_folder(folder: &Path) -> Result<(), BuildFailure> {
    if folder.to_string_lossy().contains(IN_QUOTES) {
        return Err(not_run(format!(
            "nvcc hands paths to a shell, which would not take {folder:?} as text; change TMPDIR"
        )));
    }
    Ok(())
}

fn stays_text(flag: &Flag) -> bool {
    let text = flag.written();
    let may_be_bare = if flag.is(&["D"]) {
        // nvcc escapes a macro's quotes, which a backslash of the user's could undo.
        text.contains("\\\\") || text.ends_with('\\')
    } else {
        !flag.is(&PATH_FLAGS) || text.contains(['"', '\\'])
    };
    let acts = text.contains(['$', '`', '\n']) || may_be_bare && text.contains(OPERATORS);
    // An open quote or a last backslash would change how the shell reads the flags that follow.
    let is_open = text.ends_with('\\')
        || may_be_bare && ['"', '\''].iter().any(|&it| text.matches(it).count() % 2 == 1);
    !(acts || is_open)
}

#[test]
fn only_flags_that_the_shell_would_act_on_are_refused() {
    let passes = |word: &str| check_flags(&Flags::parse(&[word])).is_ok();
    for word in [
        "-DMAX(a,b)=((a)>(b)?(a):(b))",
        r#"-DNAME=\"a;b\""#,
        "-DC='c'",
        "-Iold (copy)/it's",
        "-Xptxas -O0,-v",
        r#"-Xcompiler="-fPIC -Wall""#,
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
    ] {
        assert!(passes(word), "{word}");
    }
    for word in [
        "-DA=$(b)",
        "-DA=`b`",
        "-DA=$HOME",
        r#"-DA=\\";b;\\""#,
        r"-DA=\",
        "-include=`b`.h",
        r#"-I";b;""#,
        "-Xptxas=-O0;b",
        "-Xcompiler -a|b",
        "-Xcompiler='",
        "--unknown=a>b",
    ] {
        assert!(!passes(word), "{word}");
    }
}
