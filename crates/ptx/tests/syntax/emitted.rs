//! What the oldest and the newest compiler wrote. The conformance corpus covers those between.

use archsweep_ptx::{Constant, Initial, InitialAddress, Linkage, Space, parse};

use crate::{NEWEST, OLDEST, instructions, variable};

#[test]
fn declarations_are_read() {
    for (text, version, target) in [(OLDEST, (6, 5), "sm_30 debug"), (NEWEST, (9, 5), "sm_120")] {
        let module = parse(text).unwrap();
        assert_eq!((module.version, module.address_size), (version, 64));
        assert_eq!(module.target.join(" "), target);
        assert_eq!(module.files[&1], "/src/features.cu");

        let (weights, dynamic) = (variable(&module, "weights"), variable(&module, "dynamic"));
        assert_eq!((weights.space, weights.bytes(), weights.alignment()), (Space::Const, 16, 4));
        assert_eq!((dynamic.linkage, dynamic.bytes()), (Linkage::Extern, 0));
        let only = |name| variable(&module, name).initialiser.as_ref().unwrap()[0].1.clone();
        assert_eq!(only("least"), Initial::Constant(Constant::Integer(1 << 63)));
        let address = InitialAddress { name: "table".into(), generic: true, offset: 8, byte: None };
        assert_eq!(only("inside"), Initial::Address(address.into()));

        let kernel = module.functions.iter().find(|it| it.is_kernel).unwrap();
        let sizes: Vec<_> = kernel.signature.parameters.iter().map(|it| it.bytes()).collect();
        assert_eq!(sizes, [8, 8, 24, 8]);
        assert_eq!((&*kernel.directives[0].name, kernel.directives[0].values[0]), ("maxntid", 128));
    }
}

#[test]
fn each_instruction_has_its_line() {
    for text in [OLDEST, NEWEST] {
        let (module, lines) = (parse(text).unwrap(), Vec::from_iter(text.lines()));
        let all: Vec<_> = module.functions.iter().flat_map(instructions).collect();
        for instruction in &all {
            let line = lines[instruction.line as usize - 1];
            assert!(line.contains(&instruction.mnemonic.join(".")), "{instruction:?} in {line}");
        }
        let loads = all.iter().filter(|it| it.mnemonic[0] == "ld").count();
        assert_eq!(loads, text.matches("\tld.").count());
    }
}

#[test]
fn inlined_code_leads_back_to_the_kernel() {
    let source = Vec::from_iter(include_str!("fixtures/features.cu").lines());
    let module = parse(NEWEST).unwrap();
    let locations = module.functions.iter().flat_map(instructions).filter_map(|it| it.location);
    let text = |line: u32| source[line.max(1) as usize - 1];
    let mut inner = locations.filter(|it| text(it.position.line).contains("int inner("));
    let location = inner.next().unwrap();
    assert!(text(location.inlined_at.unwrap().line).contains("int outer("));
    assert!(text(location.outermost.line).contains("+ outer(i)"));
}

#[test]
fn a_packed_pointer_comes_a_byte_at_a_time() {
    let module = parse(NEWEST).unwrap();
    let values = variable(&module, "packed").initialiser.iter().flatten();
    let bytes = values.filter_map(|(index, value)| match value {
        Initial::Address(address) => Some((*index, address.byte?)),
        Initial::Constant(_) => None,
    });
    assert_eq!(Vec::from_iter(bytes), Vec::from_iter((1..9).zip(0..8)));
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let saved = format!("\u{feff}{}\0", OLDEST.replace('\n', "\r\n"));
    // Only the places in the text may move.
    let spans = regex::Regex::new(r"\d+\.\.\d+").unwrap();
    let read = |text| spans.replace_all(&format!("{:?}", parse(text).unwrap()), "").into_owned();
    assert_eq!(read(&saved), read(OLDEST));
}
