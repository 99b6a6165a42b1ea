//! Comparing what programs print and write.

use archsweep_loader::npy;
use archsweep_model::{ElementType, Layout};

use super::{RUN, script, site, sweep};

#[test]
fn text_is_compared_number_by_number() {
    let site = site();
    site.write("right.txt", "step 1\nE = 1.0D+00 nan -0\ntook 9 s\n");
    let case = |name, text: &str, tolerance| {
        let output =
            format!("name = 'stdout', ignore = '^took', expected = 'right.txt'{tolerance}");
        script(
            name,
            &format!("printf 'step 1\\n{text}\\ntook %s s' $$"),
            &format!("outputs = [{{ {output} }}]"),
        )
    };
    let loose = ", tolerance = { rel = 1e-6 }";
    let cases = [
        case("within", "E =   1.0000001e0 -nan 0.0", loose),
        case("beyond", "E = 1.001 nan 0", loose),
        case("no nan", "E = 1.0 2 0", loose),
        case("other words", "F = 1.0 nan 0", loose),
        case("longer", "E = 1.0 nan 0\\nmore", loose),
        case("exact", "E = 1.0D+00 -nan -0", ""),
        case("respelled", "E = 1.00 nan -0", ""),
        case("sign", "E = 1.0D+00 nan 0", ""),
        script("flaky", "echo id $$", ""),
        script("flaky words", "echo id x$$", ""),
    ];
    let swept = sweep(&site, "", &cases);
    swept.ran.expect(1, "`stdout` (+), against the expected output (-):");
    swept.ran.expect(1, "+ line 2: E = 1.001 nan 0").expect(1, "+ line 3: more");
    for (symptom, cases) in [
        ("", &["within", "exact"][..]),
        ("unexpected", &["beyond", "no nan", "other words", "longer", "respelled", "sign"]),
        ("varies", &["flaky", "flaky words"]),
    ] {
        for case in cases {
            assert_eq!(swept.words("findings", case, "symptom"), symptom, "{case}");
        }
    }
    assert_eq!(swept.words("notes", "within", "kind"), "accuracy");
}

#[test]
fn an_expected_text_may_have_been_trimmed_or_padded_by_an_editor() {
    let site = site();
    let expected = "outputs = [{ name = 'stdout', expected = 'right.txt' }]";
    let cases = [script("row", "printf '1 2 \\n\\n3\\n'", expected)];
    for (text, symptom) in [
        ("1 2\n\n3", ""),
        ("1 2 \t\r\n \r\n3 \r\n\r\n", ""),
        ("1 2\n3\n", "unexpected"),
        (" 1 2\n\n3\n", "unexpected"),
    ] {
        site.write("right.txt", text);
        assert_eq!(
            sweep(&site, "", &cases).words("findings", "row", "symptom"),
            symptom,
            "{text:?}"
        );
    }
}

#[test]
fn arrays_are_compared_by_type_shape_and_value() {
    let site = site();
    let bytes = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
    site.write("data/raw", bytes(&[1.0, 2.5]));
    for (name, element, values) in [
        ("right", ElementType::F32, &[1.0, 2.0][..]),
        ("near", ElementType::F32, &[1.0, 2.0_f32.next_up()]),
        ("short", ElementType::F32, &[1.0]),
        ("integers", ElementType::I32, &[1.0, 2.0]),
    ] {
        let path = site.path(&format!("data/{name}.npy"));
        npy::write(&path, element, values.len() as u64, &mut &bytes(values)[..]).unwrap();
    }
    let case = |from: &str, to: &str, more| {
        let output = format!(
            "name = 'a', file = '{to}', expected = 'data/right.npy', tolerance.ulp = 1{more}"
        );
        script(
            from,
            &format!("cp {from} {to}"),
            &format!("dir = 'data'\noutputs = [{{ {output} }}]"),
        )
    };
    let cases = [
        case("near.npy", "a.npy", ""),
        case("short.npy", "a.npy", ""),
        case("integers.npy", "a.npy", ""),
        case("raw", "a.bin", ", type = 'f32'"),
        script("text", "echo words", ""),
    ];
    let swept = sweep(&site, "", &cases);
    assert_eq!(swept.words("notes", "near.npy", "kind"), "accuracy");
    assert_eq!(swept.report["findings"].as_array().unwrap().len(), 3);
    for words in ["is f32[1], and the expected output has f32[2]", "is i32[2]", "a[1] is 2.5"] {
        swept.ran.expect(1, words);
    }

    site.run(&format!("{RUN} --outputs kept")).expect(1, "");
    let kept = |case, output: &str, end| {
        let digest = &swept.of_case("cells", case)[0]["outputs"][output][0];
        site.path(&format!("kept/{}.{end}", digest.as_str().unwrap()))
    };
    assert_eq!(npy::read(&kept("raw", "a", "npy")).unwrap().1, bytes(&[1.0, 2.5]));
    assert_eq!(std::fs::read(kept("text", "stdout", "txt")).unwrap(), b"words\n");
}

#[test]
fn repeats_with_equal_bytes_vary_if_their_type_or_shape_does() {
    let site = site();
    for (name, element, shape) in [
        ("first", ElementType::F32, [2, 3]),
        ("same", ElementType::F32, [2, 3]),
        ("turned", ElementType::F32, [3, 2]),
        ("integers", ElementType::I32, [2, 3]),
    ] {
        site.write(&format!("data/{name}.npy"), "");
        let (path, layout) =
            (site.path(&format!("data/{name}.npy")), Layout { element, shape: shape.into() });
        npy::write_shaped(&path, &layout, &mut &[1; 24][..]).unwrap();
    }
    let case = |later: &str| {
        let run = format!(
            "if mkdir \"$SIGN-{later}\"; then cp first.npy a.npy; else cp {later}.npy a.npy; fi"
        );
        let output = "name = 'a', file = 'a.npy', expected = 'data/first.npy'";
        script(later, &run, &format!("dir = 'data'\noutputs = [{{ {output} }}]"))
    };
    let sign = site.path("ran");
    let site = site.set("SIGN", sign);
    let swept = sweep(&site, "", &["same", "turned", "integers"].map(case));
    assert_eq!(swept.words("findings", "same", "symptom"), "");
    for (case, layout) in [("turned", "f32[3, 2]"), ("integers", "i32[2, 3]")] {
        assert_eq!(swept.words("findings", case, "symptom"), "varies");
        swept.ran.expect(1, &format!("`a` is {layout}, and another repeat has f32[2, 3]"));
    }
}

#[test]
fn a_baseline_holds_a_text_to_its_tolerance() {
    let keys = "outputs = [{ name = 'stdout', tolerance.rel = 1e-3 }]";
    let site = site().set("ENERGY", "1.0");
    sweep(&site, "", &[script("energy", "echo E = $ENERGY", keys)]);
    site.run("baseline save latest base.json").expect(0, "");
    let again = format!("{RUN} --baseline base.json");
    let site = site.set("ENERGY", "1.0001");
    site.run(&again).expect(0, "");
    assert_eq!(site.set("ENERGY", "1.1").sweep(&again).axes("energy"), "baseline");
}
