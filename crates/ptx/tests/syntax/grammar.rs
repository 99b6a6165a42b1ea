//! Forms that people write by hand, and their mistakes.

use archsweep_ptx::{Constant, Initial, Operand, parse};

use crate::{HEADER, instructions, module, variable};

fn operands(instruction: &str) -> Vec<Operand> {
    let module = module(&format!(".entry k {{ {instruction}; }}"));
    instructions(&module.functions[0])[0].operands.clone()
}

#[test]
fn constants_are_folded() {
    let integer = |value: i64| Constant::Integer(value as u64);
    let double = |value: f64| Constant::F64(value.to_bits());
    for (text, value) in [
        ("0x1F + 017 + 0b11 + 9U", integer(58)),
        ("1 + 2 * 3 << 1 | 1", integer(15)),
        ("10 - 3 - 2", integer(5)),
        ("-7 / 2", integer(-3)),
        ("-1 >> 60", integer(-1)),
        ("(.u64) -1 >> 60", integer(15)),
        ("-1 < 0U", integer(0)),
        ("!0 ? WARP_SZ : ~0", integer(32)),
        ("18446744073709551615", integer(-1)),
        ("-0f7FC00001", Constant::F32(0xFFC0_0001)),
        ("0d3FF8000000000000", double(1.5)),
        ("1.5e-3", double(1.5e-3)),
        ("2. * .5e+1", double(10.0)),
        (".05", double(0.05)),
    ] {
        assert_eq!(operands(&format!("mov.b64 x, {text}"))[1], Operand::Constant(value), "{text}");
    }
}

#[test]
fn operands_keep_their_shape() {
    let name = |text: &str| Operand::Name(text.into());
    let address =
        |base: Option<&str>, offset| Operand::Address { base: base.map(Into::into), offset };
    for (text, operand) in [
        ("%tid.x", name("%tid.x")),
        ("!%p1", Operand::Not("%p1".into())),
        ("table+-4", Operand::Offset("table".into(), -4)),
        ("table[2]", Operand::Element("table".into(), 2)),
        ("[%rd1 + -8]", address(Some("%rd1"), -8)),
        ("[$str$1]", address(Some("$str$1"), 0)),
        ("[0x100]", address(None, 256)),
        ("a|_", Operand::Pair(name("a").into(), Operand::Sink.into())),
        ("[t, {x}]", Operand::Coordinates(vec![name("t"), Operand::Vector(vec![name("x")])])),
    ] {
        assert_eq!(operands(&format!("unheard.2d.L2::128B.shared::cta {text}")), [operand]);
    }
}

#[test]
fn short_rows_of_an_initialiser_leave_gaps() {
    let module = module(".global .s16 rows[][3] = {{1}, {2, 3}, {}};");
    let rows = variable(&module, "rows");
    let set = |index, value| (index, Initial::Constant(Constant::Integer(value)));
    assert_eq!(rows.dimensions, [3, 3]);
    assert_eq!(rows.initialiser, Some(vec![set(0, 1), set(3, 2), set(4, 3)]));
}

#[test]
fn file_names_are_unescaped() {
    let module = module(r#".file 3 "C:\\caf\303\251 \"1\".cu", 1700000000, 99"#);
    assert_eq!(module.files[&3], r#"C:\café "1".cu"#);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, line, message) in [
        (".entry k {\n mov.u32 a, 1\n ret;\n}", 3, "expected `,` or `;`, found `ret`"),
        (".entry k {\n ret;\n\n\n", 2, "expected `}`, found the end"),
        ("\n/* open\n\n", 2, "comment is never closed"),
        ("/*\n*/ .file 1 \"open\n\"", 2, "string is never closed"),
        ("\n.section .debug_info { .b8 1", 2, "expected `}`"),
        ("\n.global .u32 é;", 2, "unexpected character 'é'"),
        (".global .u33 x;", 1, "expected a type, found `.u33`"),
        (".global .align 3 .b8 x;", 1, "not a power of two"),
        (".global .b8 x[-1];", 1, "larger than 1 TiB"),
        (".global .b8 x[4294967296][4294967296];", 1, "larger than 1 TiB"),
        (".global .b8 x[2] = {1,\n2, 3};", 2, "more values than the variable"),
        (".global .u64 x = 18446744073709551616;", 1, "is not a number"),
        (".global .u64 x = 1 / 0;", 1, "`/` has no value"),
        (".global .u64 x = (-9223372036854775807 - 1) / -1;", 1, "`/` has no value"),
        (".global .u64 x = 1 << 64;", 1, "`<<` has no value"),
        (".entry k { .reg .b32 %r<4294967296>; }", 1, "not a whole number that fits"),
    ] {
        let error = parse(&format!("{HEADER}{text}")).unwrap_err();
        assert!(error.line == line && error.message.contains(message), "{text}: {error}");
    }
    let error = parse("__global__ void k() {}").unwrap_err().to_string();
    assert_eq!(error, "PTX line 1: expected `.version`, found `__global__`");
}
