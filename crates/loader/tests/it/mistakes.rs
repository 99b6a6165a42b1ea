//! Suites with mistakes, and what the user is told.

use archsweep_loader::load;
use archsweep_model::{Request, limits};
use archsweep_testkit::project::{OUT, Project, case};

#[track_caller]
fn check(suite: &str, line: usize, words: &str) {
    let error = Project::new().error(suite);
    assert!(error.starts_with(&format!("suite.toml:{line}: ")) && error.contains(words), "{error}");
}

#[test]
fn a_mistake_in_a_case_costs_only_that_case() {
    let suite = [
        case("a", OUT, ""),
        case("b", OUT, "timout = '1s'"),
        case("a", OUT, ""),
        case("c", OUT, "matrix.repeats = 0"),
        case("d", OUT, ""),
    ];
    let suite = Project::new().load(suite.concat()).unwrap().suite;
    assert!(suite.cases.iter().map(|it| &it.name).eq(["a", "d"]));
    let rejected: Vec<_> = suite
        .rejected
        .iter()
        .map(|it| (&*it.name, it.message.rsplit('/').next().unwrap()))
        .collect();
    assert_eq!(
        rejected,
        [
            ("b", "suite.toml:14: unknown key `timout`; did you mean `timeout`?"),
            ("a", "suite.toml:15: the case on line 1 is also named `a`"),
            ("c", "suite.toml:28: `repeats` must be a whole number from 1 to 10000, not 0"),
        ]
    );
}

#[test]
fn mistakes_outside_a_case() {
    check("# nothing", 1, "has no cases");
    check("\nname = ", 2, "not valid TOML");
    check(&format!("\na = {}", "[".repeat(100_000)), 2, "not valid TOML");
    for (text, words) in [
        ("name = “a”", "curly quotes"),
        ("name\u{a0}= 'a'", "no-break"),
        (r#"name = "src\kernels""#, "write a path with `/`"),
        (r#"name = "C:\Users""#, "write a path with `/`"),
        (r#"name = "src\tests""#, "write a path with `/`"),
        ("matrix.flags.a = '-DN=4 –G'", "`–G` starts with a long dash"),
        ("matrix.flags.a = '-DN=4 \u{2011}G'", "starts with a long dash"),
        ("matrix.flags.a = '-–use_fast_math'", "starts with a long dash"),
        ("matrix.flags.a = '-Xptxas=–O0'", "`–O0` starts with a long dash"),
        ("matrix.flags.a = '-DN=4 \u{200b}-G'", "the invisible character U+200B"),
        (r#"matrix.flags.a = "-I..\new""#, "write a path with `/`"),
        ("<<<<<<< HEAD", "a conflict of a merge"),
        ("n\0a\0m\0e\0 \0=\0", "save the file as UTF-8"),
        ("name = −1", "a minus is `-`"),
        ("name = 1,5", "with a decimal point"),
        ("name = { abs = 0,001 }", "with a decimal point"),
        ("matrix.toolkits = [12,4]", "major and minor version, such as \"12.4\", not 4"),
        ("matrix.flags.a = '-I~/include'", "`~` is not expanded"),
        ("[[kernels]]", "did you mean `kernel`?"),
        ("matrix.toolkit = 12.4", "did you mean `toolkits`?"),
        ("matrix.toolkits = []", "`toolkits` is empty"),
        ("matrix.toolkits = [13, '13.0']", "lists 13.0 twice"),
        ("matrix.toolkits = 124", "major and minor"),
        ("matrix.targets = 90", "sm_NN"),
        ("matrix.compute_capabilities = 21", "compute capability such as"),
        ("matrix.compute_capabilities = 'sm_90a'", "compute capability such as"),
        ("matrix.flags = ['-G']", "table of named sets"),
        ("matrix.flags = {}", "`flags` is empty"),
        ("matrix.flags.repeats = 3", "move it above"),
        ("matrix.flags.a = 'O3'", "is not a flag"),
        ("matrix.flags.a = '--options-file=x'", "list its flags"),
        ("matrix.exclude = [{}]", "every cell"),
        ("matrix.exclude = { flags = 'debug' }", "no flag set debug, only default"),
        ("matrix.exclude = { target = 'sm_90' }", "no target sm_90, only native"),
        ("matrix = { toolkits = 13, exclude = { toolkit = 12.4 } }", "no toolkit 12.4"),
        ("matrix = { repeats = 1, Repeats = 2 }", "given twice"),
    ] {
        check(&format!("\n{text}\n{}", case("a", OUT, "")), 2, words);
    }
}

#[test]
fn mistakes_in_a_case() {
    for (text, words) in [
        ("limits = { register = 1 }", "did you mean `registers`"),
        ("limits.registers = '25%'", "an increase such as"),
        ("limits.registers = '+8'", "an increase such as"),
        ("limits.time = 10", "a time with its unit"),
        ("limits.time = '+NaN%'", "a time with its unit"),
        ("limits.occupancy = '+10%'", "a drop such as"),
        ("timeout = 10", "with its unit"),
        ("timeout = '0s'", "with its unit"),
        ("compiler = 'gcc'", "one of nvcc, nvrtc"),
        ("requires.memory = 16", "with its unit"),
        ("shared_bytes = '4 GiB'", "less than 4 GiB"),
        ("entry = \"\\u001b[2J\"", "control character"),
        ("\"\\u001b\" = 1", "unknown key `\\u{1b}`"),
        ("matrix.exclude = { flags = 'x' }", "excludes nothing"),
    ] {
        check(&case("a", OUT, text), 7, words);
    }
    for (from, to, line, words) in [
        ("grid = [1]", "", 1, "`grid` is missing"),
        ("[4]", "[4, 0]", 5, "from 1 to"),
        ("[4]", "[1, 1, 1, 1]", 5, "three dimensions"),
        ("k.cu", "gone.cu", 3, "gone.cu: No such file"),
        ("k.cu", "~/k.cu", 3, "`~` is not expanded"),
        ("k.cu", r"src\\k.cu", 3, "in place of each backslash"),
        ("k.cu", "$HOME/k.cu", 3, "variables are not expanded"),
        ("k.cu", "*.cu", 3, "name each file"),
        ("k.cu", ".", 3, "not a regular file"),
        ("output = true", "fill = 0", 6, "nothing would be compared"),
    ] {
        check(&case("a", OUT, "").replace(from, to), line, words);
    }
}

#[test]
fn a_programs_check_that_could_never_fail_is_refused() {
    let program = "[[program]]\nname = 'p'\nrun = 'true'\n";
    check(&format!(r#"{program}must_not_match = "\bFAIL\b""#), 4, "in single quotes");
    check(&format!("{program}outputs = {{ name = 'field.dat' }}"), 4, "add `file = \"field.dat\"`");
    let latin = [program.as_bytes(), b"must_not_match = '\xE9chec' # \xE9"].concat();
    let error = Project::new().load(latin).unwrap_err().to_string();
    assert!(error.contains("suite.toml:4: `must_not_match` has a letter that is not"), "{error}");
}

#[test]
fn a_table_below_one_case_does_not_go_to_another() {
    let (kernel, program) = (case("a", OUT, ""), "[[program]]\nname = 'p'\nrun = 'true'\n");
    check(&format!("{kernel}{program}[kernel.matrix]\nrepeats = 9"), 11, "with `program.`");
    check(&format!("{program}{kernel}[program.matrix]\nrepeats = 9"), 11, "with `kernel.`");
    let right =
        format!("{kernel}[kernel.matrix]\nrepeats = 8\n{program}[program.matrix]\nrepeats = 9");
    let suite = Project::new().load(right).unwrap().suite;
    assert!(suite.cases.iter().map(|it| it.matrix.repeats).eq([8, 9]));
}

#[test]
fn a_key_below_the_header_of_env_does_not_become_a_variable() {
    let program = "[[program]]\nname = 'p'\nrun = 'true'\n";
    check(&format!("{program}[program.env]\nN = 1\nmust_match = 'OK'"), 6, "`must_match` would be");
    check(&format!("[matrix.environments.a.env]\nsetup = 'ml a'\n{program}"), 2, "move it above");
    for (below, line) in [
        ("[program.env]\nMust_Match = 'OK'", 5),
        ("must_match = 'a'\n[program.env]\nmust_match = 'OK'", 6),
        ("[program.matrix.environments.a.env]\nmust_match = 'OK'", 5),
        ("[matrix.environments.a.env]\nrepeats = 9", 5),
    ] {
        check(&format!("{program}{below}"), line, "move it above");
    }
    for (variables, name) in
        [("env = { gpu = 1 }", "gpu"), ("env.gpu = 1", "gpu"), ("[program.env]\nGPU = 1", "GPU")]
    {
        let suite = Project::new().load(format!("{program}{variables}")).unwrap().suite;
        assert_eq!(suite.cases[0].program().unwrap().invocation.env[name], "1");
    }
}

#[test]
fn an_empty_expected_text_is_called_so() {
    let project = Project::new();
    project.write("right.txt", "\r\n");
    let outputs = "outputs = { name = 'stdout', expected = 'right.txt' }";
    let error = project.error(&format!("[[program]]\nname = 'p'\nrun = 'true'\n{outputs}"));
    assert_eq!(error, "suite.toml:4: right.txt is empty");
}

#[test]
fn mistakes_in_an_argument() {
    let deep =
        (0..9).fold("null = true".to_owned(), |it, _| format!("fields = [{{ name = 'f', {it} }}]"));
    for (keys, words) in [
        ("type = 'u8', value = 256", "from 0 to 255 to fit u8, not 256"),
        ("type = 'i32', value = 1.5", "whole number"),
        ("type = 'bool', value = 2", "to fit bool"),
        ("type = 'f16', value = 70000", "range of f16"),
        ("type = 'f32', value = 1e-60", "range of f32"),
        ("type = 'f32', value = []", "`value` is empty"),
        ("type = 'float', value = 1", "is not one of bool"),
        ("type = 'f32', value = 1, output = true", "together with `value`"),
        ("type = 'f32', count = 1", "or mark it `output = true`"),
        ("type = 'f32', fill = 1", "`count` is missing"),
        ("type = 'f32', count = 0, fill = 1", "from 1 to"),
        ("type = 'f64', count = 1e12, fill = 1", "limit of 256 GiB"),
        ("type = 'f32', count = 1, fill = 1, random.seed = 1", "together with `fill`"),
        ("type = 'f32', count = 1, random = { seed = 1, min = 2 }", "not be above `max`"),
        ("type = 'f32', count = 1, random = { seed = 1, max = inf }", "must be finite"),
        ("type = 'f32', count = 1, fill = 0, tolerance.ulp = 1", "needs `output = true`"),
        ("type = 'f32', count = 1, output = true, tolerance = 0.1", "names the measure"),
        ("type = 'f32', count = 1, output = true, tolerance.abs = -1", "not negative"),
        ("type = 'f32', count = 1, ouput = true", "did you mean `output`?"),
        ("null = true, count = 1", "together with `null`"),
        (&deep, "nest more than 8"),
    ] {
        check(&case("a", &format!("{OUT},\n{{ name = 'x', {keys} }}"), ""), 7, words);
    }
    check(&case("a", &format!("{OUT},\n{OUT}"), ""), 7, "the name `out` twice");
}

#[test]
fn a_baseline_after_a_merge_by_hand_names_the_line_and_the_cause() {
    let at = "{ kind = 'reference', compute_capability = '8.0', device = 'CPU', target = 'native', driver = 'd' }";
    let cell = |status| format!("{{ at = {at}, status = '{status}' }},\n");
    let error = |cells: String| {
        let head = format!("format = 1\nsuite = 's'\n[case.k]\nfingerprint = '{}'", "0".repeat(64));
        let project = Project::new();
        let path = project.write("b.toml", format!("{head}\ncells = [\n{cells}]\n"));
        archsweep_loader::baseline::read(&path).unwrap_err().to_string()
    };
    for (cells, line, words) in [
        (
            format!("<<<<<<< HEAD\n{}=======\n{}>>>>>>> b\n", cell("ok"), cell("fault")),
            7,
            "a conflict",
        ),
        (cell("ok") + &cell("fault"), 3, "has two results"),
        (cell("ok").replace("'ok'", "“ok”"), 6, "curly quotes"),
    ] {
        let error = error(cells);
        assert!(error.contains(&format!("b.toml:{line}: ")) && error.contains(words), "{error}");
    }
}

#[test]
fn an_array_of_objects_or_with_converted_line_ends_is_called_so() {
    let project = Project::new();
    let suite = case("a", &format!("{OUT}, {{ name = 'x', type = 'u8', file = 'x.npy' }}"), "");
    for (kind, end, words) in [("|u1", "\r\n", "`*.npy binary`"), ("|O", "\n", "Python objects")] {
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': (1,), }}");
        let rest = format!("{header:117}{end}x");
        project.write("x.npy", [b"\x93NUMPY\x01\x00\x76\x00", rest.as_bytes()].concat());
        let error = project.error(&suite);
        assert!(error.starts_with("suite.toml:6: x: x.npy: ") && error.contains(words), "{error}");
    }
}

#[test]
fn a_source_in_place_of_a_suite_points_to_init() {
    let error = load(&Project::new().path("k.cu"), &Request::default()).unwrap_err();
    assert!(error.to_string().contains("`archsweep init "), "{error}");
}

#[test]
fn files_past_their_limits_are_not_read() {
    let project = Project::new();
    let grow = |name, bytes: u64| {
        std::fs::File::create(project.path(name)).unwrap().set_len(bytes + 1).unwrap()
    };
    grow("k.cu", limits::SOURCE_BYTES);
    assert!(project.error(&case("a", OUT, "")).contains("the limit is 256 MiB"));
    grow("suite.toml", limits::SUITE_BYTES);
    let error = load(&project.path("suite.toml"), &Request::default()).unwrap_err();
    assert!(error.to_string().contains("the limit is 16 MiB"));
    assert!(
        project.error(&"[[kernel]]\n".repeat(limits::CASES + 1)).contains("limit is 100000 cases")
    );
}
