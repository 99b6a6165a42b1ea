use std::process::Command;

use proptest::prelude::*;

use super::*;

const SHELLS: [&str; 2] = ["/bin/sh", "bash"];

/// The status, the command that is blamed, and what was printed.
fn run(shell: &str, text: &str) -> (Option<i32>, Option<String>, String) {
    let folder = tempfile::tempdir().unwrap();
    let script = Script::new(text, folder.path()).unwrap();
    let mut command = Command::new(shell);
    let output = command.args(["-c", &script.text]).current_dir(&folder).output().unwrap();
    let (Ending::Exited(status), lapse) = script.ending(Ending::Exited(output.status)) else {
        panic!("{text}")
    };
    let blamed = lapse.map(|it| match it {
        Lapse::Failed { command, .. } => command,
        Lapse::Unchecked => it.to_string(),
    });
    (status.code(), blamed, String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_failure_that_nothing_handles_is_found_wherever_it_is() {
    for text in [
        "./absent\necho 1",
        "./absent; echo $?",
        "./absent | cat; echo 1",
        "./absent | false",
        "./absent && echo 1\necho 2",
        "./absent && echo 1",
        "./absent | cat && echo 1",
        "false || ./absent; echo 1",
        "./absent | grep -q NaN && exit 9\necho 1",
        "echo $(./absent)",
        "echo \"a `./absent` b\"",
        "./absent & wait; echo 1",
        "./absent & a=$!; true & wait",
        "(./absent; echo 1) | cat",
        "for x in a b; do [ $x = b ] || ./absent; done",
        "if true; then ./absent; echo 1; fi",
        "case a in a) ./absent;; esac; echo 1",
        "f() { ./absent; echo 1; }; f",
        "cat <<E | cat\n)'\nE\n./absent # )\necho 1",
        "cat <<E\nsay \"$(./absent)\nE",
        "if ./absent | grep -q NaN; then exit 9; fi",
        "set +e; false; set -e; ./absent | cat; echo 1",
    ] {
        for shell in SHELLS {
            let (status, blamed, _) = run(shell, text);
            assert_eq!(
                (status, blamed.as_deref()),
                (Some(127), Some("./absent")),
                "{shell}: {text}"
            );
        }
    }
    for text in [
        "./absent & a=$!; true & wait $a $!",
        "./absent | cat || exit",
        "if ./absent | cat; then echo 1; else exit 9; fi",
        "if ! ./absent | cat; then exit 9; fi",
        "f() { ./absent | cat; }; f; echo 1",
        "! echo NaN | grep NaN\necho 1",
        "[ -f absent ]; echo 1",
        "[ -f absent ] && echo 1",
        "while read -r x; do :; done <absent; echo 1",
        "if then",
        "echo 'a",
    ] {
        for shell in SHELLS {
            assert_ne!(run(shell, text).0, Some(0), "{shell}: {text}");
        }
    }
}

#[test]
fn only_the_last_pipeline_can_give_the_expected_status() {
    for (text, blamed) in [
        ("true; (exit 3)", None),
        ("(exit 3) | cat", None),
        ("true && if true; then (exit 3) | cat; fi", None),
        ("(exit 3); code=$?; echo 1; exit $code", None),
        ("exit 3; echo 1", None),
        ("(exit 3); exit 3", Some("(exit 3)")),
        ("(exit 3) && exit 3", Some("(exit 3)")),
        ("(exit 3) | (exit 3)", Some("(exit 3)")),
    ] {
        let (status, found, _) = run(SHELLS[0], text);
        assert_eq!((status, found.as_deref()), (Some(3), blamed), "{text}");
    }
}

#[test]
fn sound_text_passes_and_prints_what_it_would_alone() {
    let everywhere = [
        "yes | head -n 2",
        "cat <<'E'\n$(./absent)\nE",
        "if yes | head -n 1; then echo 2; fi; while echo a | grep -q b; do :; done",
        "yes | head -n 1 && echo 2",
        "yes | head -n 1 || echo 2",
        "for x in a b; do yes; done | head -n 1; echo 2",
        "false || echo 1; false && echo 2 || echo 3; echo 4",
        "{ false; false; } || true; x=$(false) || x=2; echo $x",
        "[ -f absent ] && rm absent\necho 1",
        "for x in a b; do [ $x = a ] && echo $x; done; echo 1",
        "echo 1 >f; grep -q NaN f && exit 1\ntest -z \"$(grep NaN f)\"; ! grep NaN f; echo 2",
        "if false; then echo 1; elif true | true; then echo 2; else echo 3; fi; echo 4",
        "i=0; until [ $i = 2 ]; do i=$((i + (1))); echo $i; done; echo \"${i:-\"a;b\"}\"",
        "has() { grep -q a /dev/null; }\nif has; then echo 1; fi; has || echo 2",
        "false; if [ $? = 1 ]; then echo 1; fi",
        "set +e\nfalse\necho 1",
        "set -eu; cd /; x=1; echo $x $PWD; echo 'a;b' \\\n c # ; false",
        "sleep 60 & kill -9 $!; wait; echo 1",
        "sleep 60 & id=$!\nkill $id\nwait $id || true\necho 1",
        "true & true & wait; echo 1",
        "cat <<-'E' | tr a b &&\n\ta; $(false\n\tE\necho 2; echo 3",
        "case é in (a|é) echo 1; echo 2;; *) false;; esac; echo $(case a in a) echo 3;; esac)",
        "echo a#b {} done 2>&1 >&1; exec echo 1",
        "",
    ];
    let in_bash = [
        "a=(1 '2)'); [[ a < b && -f absent ]] && false; ((0)) && false; cat < <(echo ${a[1]}); :",
        "function f { for ((i = 0; i < 2; i++)); do echo $i |& cat; done; }; f &>log; cat log <<<a",
    ];
    let pairs = everywhere.iter().flat_map(|text| SHELLS.map(|shell| (shell, *text)));
    for (shell, text) in pairs.chain(in_bash.map(|text| ("bash", text))) {
        let folder = tempfile::tempdir().unwrap();
        let alone = Command::new(shell).args(["-c", text]).current_dir(&folder).output().unwrap();
        let printed = String::from_utf8(alone.stdout).unwrap();
        assert_eq!(run(shell, text), (Some(0), None, printed), "{shell}: {text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_keeps_its_lines(
        text in r#"(a|é| |\n|;|;;|&|\||\(|\)|\{ |\}|\$\(|`|'|"|\\|<<|#|if |then |fi|case |in |esac){0,12}"#
    ) {
        if let Some(list) = syntax::parse(&text) {
            let checked = insert::checks(&text, &list).0;
            prop_assert_eq!(checked.matches('\n').count(), text.matches('\n').count());
        }
    }
}
