//! Noise is no difference, and a real change is shown alone.

use archsweep_model::Language::*;

use super::*;

const PTX: &str = "// Generated
.version 8.4
.visible .entry k(.param .u64 p)
{
	.reg .f32 	%f<5>;
	.reg .b64 %rd<3>;
	ld.param.u64 	%rd1, [p];
$L__BB0_1:
	ld.global.f32 %f1, [%rd1];
	mul.f32 %f2, %f1, %f1;
	sub.f32 %f3, %f2, %f1;
	st.global.f32 [%rd1], %f3;
	mov.u64 %rd2, %clock64;
	bra.uni $L__BB0_1;
}
";

const SASS: &str = ".text.k:
        /*0000*/                   LDC R1, c[0x0][0x28] ;
.L_x_4:
        /*0010*/                   FMUL R2, R5.reuse, R5 ;
        /*0020*/               @P1 BRA `(.L_x_4) ;
        /*0030*/                   NOP;
";

#[test]
fn numbering_and_comments_are_no_difference() {
    let other = PTX.replace("%f2", "%f9").replace("BB0_1", "BB3_7");
    let other = other.replace("\tmul", "$L__tmp1:\n/* a\nb */ mul");
    assert_eq!(Difference::between(Ptx, PTX, &other.replace('\n', "\r\n")).to_string(), "");

    let other = SASS.replace("R5.reuse", "R5").replace("R5", "R8").replace("x_4", "x_0");
    let other = other.replace("NOP;", "").replace("/*00", "/*01").replace(" ;", "; /* 0x1f */");
    assert_eq!(Difference::between(Sass, SASS, &other).to_string(), "");
    let [near, far] = ["0x40", "0x80"].map(|to| format!("/*0000*/ @P0 BRA {to} ;"));
    assert!(Difference::between(Sass, &near, &far).is_empty());
}

#[test]
fn one_new_instruction_does_not_change_the_later_lines() {
    let other = PTX.replace("\tmul.f32 %f2, %f1,", "abs.f32 %f4, %f1;\nmul.f32 %f2, %f4,");
    let difference = Difference::between(Ptx, PTX, &other);
    assert_eq!((difference.removed, difference.added, difference.cut_short), (0, 1, false));
    assert_eq!(
        difference.to_string(),
        "  L0:\n  ld.global.f32 %f0, [%rd0];\n+ abs.f32 %f1, %f0;\n  \
         mul.f32 %f1, %f0, %f0;\n  sub.f32 %f2, %f1, %f0;\n"
    );
}

#[test]
fn swapped_operands_constants_and_special_registers_are_differences() {
    for (language, text, from, to) in [
        (Ptx, PTX, "%f3, %f2, %f1", "%f3, %f1, %f2"),
        (Ptx, PTX, "%clock64", "%clock"),
        (Sass, SASS, "0x28", "0x30"),
        (Sass, SASS, "@P1", "@!P1"),
    ] {
        let difference = Difference::between(language, text, &text.replace(from, to));
        assert_eq!((difference.removed, difference.added), (1, 1), "{to}: {difference}");
    }
}

#[test]
fn a_long_difference_is_cut_short_and_says_so() {
    let [before, after] = ["add", "sub"].map(|name| format!("{name} {};\n", "é".repeat(150)));
    let same = "ret;\n".repeat(COMPARED_LINES + 1);
    let [before, after] = [before, after].map(|it| same.clone() + &it.repeat(300));
    let difference = Difference::between(Ptx, &before, &after);
    assert_eq!((difference.removed, difference.added, difference.cut_short), (300, 300, true));
    assert_eq!(difference.hunks.concat().len(), SHOWN_LINES);
    assert!(difference.hunks[0].iter().all(|it| it.text.len() <= SHOWN_LINE_BYTES + 3));
}

#[test]
fn any_text_equals_itself_and_differs_from_one_more_instruction() {
    let parts = ["/", "*", "\"", "\n", "é", ":", " 0x", "BRA", "R1", ".L_x_1", ".reg %r<", "%r1"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let text: String = (0..30).map(|_| parts[random.usize(..parts.len())]).collect();
        for language in [Ptx, Sass] {
            assert!(Difference::between(language, &text, &text).is_empty());
            let longer = format!("/*0000*/ EXIT;\n{text}");
            assert_eq!(Difference::between(language, &text, &longer).added, 1, "{text:?}");
        }
    }
}
