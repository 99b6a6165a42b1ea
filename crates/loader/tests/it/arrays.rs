//! `.npy` files.

use std::io::Read;

use archsweep_loader::npy;
use archsweep_model::ElementType;
use archsweep_testkit::project::{OUT, Project, blob, case, mutate};

fn file(descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn suite(keys: &str) -> String {
    case("a", &format!("{OUT},\n{{ name = 'x', file = 'x.npy', {keys} }}"), "")
}

#[test]
fn every_type_is_written_and_read_back() {
    let project = Project::new();
    let path = project.path("a.npy");
    for &element in ElementType::ALL {
        let raw: Vec<u8> = (0..3 * element.size() as u8).collect();
        npy::write(&path, element, 3, &mut &raw[..]).unwrap();
        for wrong_count in [2, 4] {
            assert!(npy::write(&path, element, wrong_count, &mut &raw[..]).is_err());
        }
        assert_eq!(npy::read(&path).unwrap(), (element, raw));
    }
}

#[test]
fn other_layouts_give_the_same_elements() {
    let project = Project::new();
    let little: Vec<_> = (0..200_000u32).flat_map(|it| (it as u16).to_le_bytes()).collect();
    let big: Vec<_> = (0..200_000u32).flat_map(|it| (it as u16).to_be_bytes()).collect();
    for (saved, element) in [
        (file("'>u2'", "False", "(200000,)", &big), "u16"),
        (file("'<u2'", "False", "(400, 500)", &little), "u16"),
        (file("'<u2'", "True", "(1, 200000)", &little), "u16"),
        (file("'<V2'", "False", "(200000,)", &little), "bf16"),
        (file("'|V2'", "False", "(200000,)", &little), "bf16"),
        (file("'<u2'", "False", "(200000,)", &little), "bf16"),
    ] {
        project.write("x.npy", saved);
        let bundle = project.load(suite(&format!("type = '{element}'"))).unwrap();
        assert!(
            blob(&bundle, bundle.suite.cases[0].kernel().unwrap().launch.input_blobs()[0])
                == little
        );
    }
}

#[test]
fn a_bad_array_is_named_with_its_cause() {
    let project = Project::new();
    let floats = |order, shape, bytes| file("'<f4'", order, shape, &vec![0; bytes]);
    for (saved, words) in [
        (
            floats("False", "(4,)", 15),
            "is truncated: 4 elements of f32 take 16 bytes, and it has 15",
        ),
        (floats("False", "(4,)", 17), "data after the array"),
        (floats("False", "(4,)", 16)[..30].to_vec(), "truncated within its header"),
        (floats("False", "(5,)", 20), "`file` has 5 elements, but `count` gives 4"),
        (floats("True", "(2, 2)", 16), "Fortran order"),
        (floats("False", "(1000000000000,)", 0), "limit of 256 GiB"),
        (floats("False", "(4294967296, 4294967296)", 0), "too large"),
        (file("'<f8'", "False", "(4,)", &[0; 32]), "x.npy holds f64, but `type` is f32"),
        (file("'<c8'", "False", "(4,)", &[0; 32]), "'<c8' is not supported"),
        (file("[('a', '<f4')]", "False", "(4,)", &[0; 16]), "records"),
        (b"1,2,3,4".to_vec(), "not a .npy file"),
    ] {
        project.write("x.npy", saved);
        let error = project.error(&suite("type = 'f32', count = 4"));
        assert!(error.starts_with("suite.toml:7: x: ") && error.contains(words), "{error}");
    }
}

#[test]
fn an_expected_array_gives_the_count_and_must_not_change_after_loading() {
    let project = Project::new();
    project.write("x.npy", file("'|u1'", "False", "(3,)", &[1, 2, 3]));
    let bundle =
        project.load(suite("type = 'u8', output = true").replace("file", "expected")).unwrap();
    let (_, buffer) = bundle.suite.cases[0].kernel().unwrap().launch.outputs()[1];
    let digest = buffer.output.unwrap().expected.unwrap();
    assert_eq!((buffer.count, blob(&bundle, digest)), (3, vec![1, 2, 3]));
    project.write("x.npy", file("'|u1'", "False", "(3,)", &[1, 2, 4]));
    let error = bundle.open(digest).unwrap().1.read_exact(&mut [0; 3]).unwrap_err();
    assert!(error.to_string().ends_with("x.npy changed after the suite was loaded"));
}

#[test]
fn a_damaged_array_is_read_whole_or_refused() {
    let (project, mut rng) = (Project::new(), fastrand::Rng::with_seed(3));
    let original = file("'<f4'", "False", "(2, 3)", &[7; 24]);
    for _ in 0..800 {
        let damaged = mutate(&original, &mut rng);
        if let Ok((_, raw)) = npy::read(&project.write("x.npy", &damaged)) {
            assert!(damaged.ends_with(&raw));
        }
    }
}
