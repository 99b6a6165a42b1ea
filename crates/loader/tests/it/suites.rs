//! Suites that load.

use std::{path::Path, sync::Arc};

use archsweep_loader::{load, npy};
use archsweep_model::{
    Argument, Buffer, Capability, Compiler, ElementType::*, Exclusion, FlagSet, Init, Matrix,
    Output, Random, Release, Requires, Tolerance, Value, *,
};
use archsweep_testkit::{
    cases_dir,
    project::{OUT, Project, blob, case, mutate},
};

const EVERY_KEY: &str = r#"name = "all"
[matrix]
toolkits = ["12.10", "13.0"]
targets = ["native", "as_built", "sm_90a"]
compute_capabilities = ["7.0", "9.0", "12.0"]
every_device = true
exclude = [{ toolkit = "13.0", compute_capability = "7.0" }]
allow_unsupported = true
repeats = 1000
[matrix.flags]
z = ["-G"]
a = ["-O3", "-Xptxas", "-O0", "-DT=unsigned int"]
[[kernel]]
name = "k"
sources = ["k.cu"]
entry = "ns::k<float>"
grid = [2, 3]
block = [4]
shared_bytes = 65536
options = ["-I", "include"]
compiler = "nvrtc"
requires = { compute_capability = "7.0", memory = "2 GiB" }
timeout = "1m 30s"
symbols = [{ name = "w", type = "i16", value = [1, -2] }]
args = [
  { name = "v", type = "i8", value = [-128, 127] },
  { name = "p", fields = [{ name = "h", type = "f16", value = 1.5 }, { name = "q", null = true }] },
  { name = "u", type = "u64", count = 2, fill = 18446744073709551615 },
  { name = "r", type = "f32", count = 4, random = { seed = 9, min = -1 }, output = true, tolerance = { ulp = 2, rel = 1e-6 } },
]
"#;

#[test]
fn every_key_has_its_meaning() {
    let bundle = Project::new().load(EVERY_KEY).unwrap();
    let case @ Case { matrix, requires, origin, .. } = &bundle.suite.cases[0];
    let kernel = case.kernel().unwrap();
    assert!(origin.ends_with("suite.toml:13"), "{origin}");
    let set = |name: &str, flags: &[&str]| FlagSet {
        name: name.into(),
        flags: flags.iter().map(|&it| it.into()).collect(),
    };
    let volta = Some(Capability::new(7, 0));
    let expected = Matrix {
        toolkits: Some(vec![Release::new(12, 10), Release::new(13, 0)]),
        targets: ["native", "as_built", "sm_90a"].map(|it| it.parse().unwrap()).into(),
        compute_capabilities: Some([7, 9, 12].map(|it| Capability::new(it, 0)).into()),
        every_device: true,
        exclude: vec![Exclusion {
            toolkit: Some(Release::new(13, 0)),
            compute_capability: volta,
            ..Default::default()
        }],
        controls: Vec::new(),
        allow_unsupported: true,
        repeats: 1000,
        flags: vec![set("z", &["-G"]), set("a", &["-O3", "-Xptxas", "-O0", "-DT=unsigned int"])],
        host_compilers: Vec::new(),
        environments: Vec::new(),
    };
    assert_eq!(**matrix, expected);
    assert_eq!(*requires, Requires { compute_capability: volta, memory_bytes: Some(2 << 30) });
    assert_eq!((&*kernel.entry, kernel.compiler), ("ns::k<float>", Some(Compiler::Nvrtc)));
    assert_eq!(kernel.options, ["-I", "include"]);

    let launch = &kernel.launch;
    assert_eq!((launch.grid, launch.block), ([2, 3, 1], [4, 1, 1]));
    assert_eq!((launch.shared_bytes, launch.timeout_ms), (65536, 90_000));
    assert_eq!(blob(&bundle, launch.input_blobs()[0]), [1, 0, 0xfe, 0xff]);
    let field = |name: &str, value| Argument { name: name.into(), value };
    let random = Random { seed: 9, min: (-1f32).to_bits().into(), max: 1f32.to_bits().into() };
    let tolerance = Some(Tolerance { ulp: Some(2), abs: None, rel: Some(1e-6) });
    let output = Some(Output { tolerance, expected: None, allow_nan: false });
    let args = [
        field("v", Value::Scalar { element: I8, lanes: vec![0x80, 0x7f] }),
        field(
            "p",
            Value::Struct(vec![
                field("h", Value::Scalar { element: F16, lanes: vec![0x3e00] }),
                field("q", Value::Null),
            ]),
        ),
        field("u", Value::Pointer { region: 0, offset: 0 }),
        field("r", Value::Pointer { region: 1, offset: 0 }),
    ];
    let buffers = [
        Buffer { element: U64, count: 2, init: Init::Fill(u64::MAX), output: None },
        Buffer { element: F32, count: 4, init: Init::Random(random), output },
    ];
    assert_eq!(Vec::from_iter(launch.allocations().iter().map(|it| it.buffer)), buffers);
    assert_eq!(launch.args, args);
}

#[test]
fn a_suite_as_people_type_and_save_it_is_the_same_suite() {
    let project = Project::new();
    let clean = project.load(EVERY_KEY).unwrap().suite;
    for (from, to) in [
        (r#"["12.10", "13.0"]"#, "[12.10, 13]"),
        (r#"["7.0", "9.0", "12.0"]"#, r#"[7, "SM_90", 120]"#),
        (r#"["7.0", "9.0", "12.0"]"#, r#"[7.0, 90, 12]"#),
        (r#""native", "as_built""#, r#""Native", "as-built""#),
        (r#"["k.cu"]"#, r#""k.cu""#),
        (r#"["-G"]"#, r#""-G""#),
        (
            r#"["-O3", "-Xptxas", "-O0", "-DT=unsigned int"]"#,
            r#""-O3  -Xptxas -O0 -DT=unsigned int""#,
        ),
        (r#"["-I", "include"]"#, r#"["-I include"]"#),
        ("[4]", "4"),
        ("65536", r#""64 KiB""#),
        ("65536", r#""64 KB""#),
        ("65536", r#""64k""#),
        ("sm_90a", "SM90a"),
        (r#""9.0""#, r#""sm90""#),
        ("1m 30s", "1M 30S"),
        ("= 1000", "= 1e3"),
        ("= 1000", "= 1_000"),
        ("= 1000", r#"= "1000""#),
        ("= true", r#"= "True""#),
        ("nvrtc", "NVRTC"),
        ("f16", "F16"),
        ("grid", "Grid"),
        ("[[kernel]]", "[kernel]"),
        ("\n", "\r\n"),
        ("name = \"all\"", "\u{feff}name = \"all\""),
    ] {
        assert!(EVERY_KEY.contains(from), "{from}");
        assert_eq!(project.load(EVERY_KEY.replace(from, to)).unwrap().suite, clean, "{to}");
    }
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide: Vec<_> =
            [0xfeff].into_iter().chain(EVERY_KEY.encode_utf16()).flat_map(order).collect();
        assert_eq!(project.load(wide).unwrap().suite, clean);
    }
}

#[test]
fn a_flag_for_another_tool_ends_where_a_shell_would_end_it() {
    for (options, flags) in [
        ("'-Xcompiler=-fPIC -G'", &["-Xcompiler=-fPIC", "-G"][..]),
        ("['-O3 -Xptxas=-v -G']", &["-O3", "-Xptxas=-v", "-G"]),
        ("['-Xcompiler=-Wall -Wextra']", &["-Xcompiler=-Wall -Wextra"]),
        ("'-DN=4\u{a0}-G'", &["-DN=4", "-G"]),
        ("'''\r\n  -DN=4\r\n  -G\t-O3\r\n'''", &["-DN=4", "-G", "-O3"]),
        ("'-DUNIT=\"m\u{a0}s\"'", &["-DUNIT=\"m\u{a0}s\""]),
    ] {
        let bundle = Project::new().load(case("a", OUT, &format!("options = {options}"))).unwrap();
        assert_eq!(bundle.suite.cases[0].options(), flags);
    }
}

#[test]
fn an_expected_text_in_utf_16_is_the_same_text() {
    let project = Project::new();
    let wide = "\u{feff}E = 1.5\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    project.write("right.txt", Vec::from_iter(wide));
    let outputs = "outputs = { name = 'stdout', expected = 'right.txt' }";
    let bundle = project.load(format!("[[program]]\nname = 'p'\nrun = 'true'\n{outputs}")).unwrap();
    assert_eq!(blob(&bundle, bundle.suite.cases[0].outputs()[0].1.unwrap()), b"E = 1.5\n");
}

#[test]
fn the_recorded_cases_load() {
    let bundle = load(&cases_dir().join("suite.toml"), &Request::default()).unwrap();
    let suite = &bundle.suite;
    assert_eq!(
        (suite.cases.len(), suite.rejected.len(), archsweep_suite::validate(suite)),
        (13, 0, Ok(()))
    );
    suite.blobs().for_each(|digest| drop(blob(&bundle, digest)));
    let x = suite.cases[0].kernel().unwrap().launch.input_blobs()[0];
    assert_eq!(npy::read(&cases_dir().join("inputs/x.npy")).unwrap(), (F32, blob(&bundle, x)));
    let pair = &suite.cases[12];
    assert_eq!(pair.kernel().unwrap().sources.files.len(), 2);
    assert_eq!(pair.matrix.toolkits, Some(vec![Release::new(13, 0)]));
    assert_eq!((pair.matrix.repeats, pair.matrix.flags.len()), (5, 2));
}

#[test]
fn the_example_loads() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../configs/examples/suite.toml");
    let suite = load(&path, &Request::default()).unwrap().suite;
    assert_eq!((suite.cases.len(), suite.rejected.len()), (2, 0));
    assert!(suite.cases[0].kernel().unwrap().sources.files.keys().eq(["axpy.cu", "index.cuh"]));
}

#[test]
fn the_command_line_replaces_toolkits_and_compiler_and_selects_cases() {
    let project = Project::new();
    let own = "compiler = 'nvrtc'\nmatrix = { toolkits = [11.8], exclude = { toolkit = 11.8, flags = 'default' } }";
    let suite = [case("a1", OUT, ""), case("a[", OUT, own), case("b", "", "")].concat();
    let toolkit = Release::new(12, 4);
    let mut overrides = Request {
        toolkits: vec![toolkit; 2],
        cases: vec!["?1".into(), "a[".into()],
        compiler: Some(Compiler::Nvcc),
        ..Request::default()
    };
    let loaded = project.load_with(&suite, &overrides).unwrap().suite;
    assert_eq!((loaded.cases.len(), loaded.rejected.len()), (2, 0));
    for case in loaded.cases {
        assert_eq!(
            (&case.matrix.toolkits, case.kernel().unwrap().compiler),
            (&Some(vec![toolkit]), Some(Compiler::Nvcc))
        );
    }
    overrides.cases.push("c*".into());
    let error = project.load_with(&suite, &overrides).unwrap_err().to_string();
    assert!(error.ends_with("no case matches `c*`; the cases are a1, a[, b"), "{error}");
}

#[test]
fn the_suite_may_exclude_what_only_a_case_brings() {
    let own = "[kernel.matrix.flags]\nrdc = '-rdc=true'\nlto = '-dlto'";
    let suite = format!("[matrix]\nexclude = [{{ flags = 'lto' }}]\n{}", case("a", OUT, own));
    let suite = Project::new().load(suite).unwrap().suite;
    assert_eq!(suite.cases[0].matrix.exclude[0].flags.as_deref(), Some("lto"));
}

#[test]
fn ten_thousand_cases_share_their_equal_parts() {
    let one = |n| case(&format!("k{n}"), OUT, &format!("options = '-DN={n}'\nmatrix.repeats = 2"));
    let suite = Project::new().load((0..10_000).map(one).collect::<String>()).unwrap().suite;
    let (first, last) = (&suite.cases[0], &suite.cases[9_999]);
    assert!(Arc::ptr_eq(&first.matrix, &last.matrix));
    assert!(Arc::ptr_eq(&first.kernel().unwrap().sources, &last.kernel().unwrap().sources));
    assert!(Arc::ptr_eq(&first.kernel().unwrap().launch, &last.kernel().unwrap().launch));
}

#[test]
fn a_damaged_suite_is_valid_or_has_a_message_with_its_line() {
    let (project, mut rng) = (Project::new(), fastrand::Rng::with_seed(2));
    let starts_with_line = regex::Regex::new(r"^/\S+/suite\.toml:\d+: \P{Cc}+$").unwrap();
    let mut loaded = 0;
    for _ in 0..1500 {
        match project.load(mutate(EVERY_KEY.as_bytes(), &mut rng)) {
            Ok(_) => loaded += 1,
            Err(error) => assert!(
                error.to_string().lines().all(|it| starts_with_line.is_match(it)),
                "{error}"
            ),
        }
    }
    assert!((50..1450).contains(&loaded), "{loaded}");
}
