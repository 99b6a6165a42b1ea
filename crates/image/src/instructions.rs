//! Tells PTX modules apart by what they do.

use archsweep_model::Digest;

/// Labels that only debugging sections refer to.
const IDLE_LABELS: [&str; 3] = ["$L__func_begin", "$L__func_end", "$L__tmp"];

/// Equal for modules that differ only in their header, comments and source lines.
pub fn digest(modules: &[Vec<u8>]) -> Option<Digest> {
    let mut kept = Vec::new();
    for text in modules {
        let text = str::from_utf8(text).ok()?;
        let module = archsweep_ptx::parse(text).ok()?;
        let idle = module.debug_spans.into_iter().chain([module.version_span, module.target_span]);
        let text = archsweep_ptx::rewrite(text, idle.map(|span| (span, String::new())));
        let mut tokens = archsweep_ptx::tokens(&text).peekable();
        while let Some(token) = tokens.next() {
            let is_idle = IDLE_LABELS.iter().any(|it| token.starts_with(it));
            if !is_idle || tokens.next_if_eq(&":").is_none() {
                kept.extend(token.bytes().chain([b' ']));
            }
        }
        kept.push(0);
    }
    (!modules.is_empty()).then(|| Digest::of(&kept))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Digest {
        digest(&[text.into()]).unwrap()
    }

    #[test]
    fn only_what_threads_do_counts() {
        let plain = "// One\n.version 8.4\n.target sm_70\n.entry k() {\nmov.u32 %r, 1;\n}\n";
        let lined = "// Two\n.version 9.0\n.target sm_90\n\n.entry k() {\n\t.loc\t1 2 3\n$L__tmp1:\n\
                     \tmov.u32 %r, 1;\n}\n.file 1 \"k.cu\"\n.section .debug_str\n{\n.b8 95\n}\n\0";
        assert_eq!(of(plain), of(lined));
        assert_ne!(of(plain), of(&plain.replace("%r, 1", "%r, 2")));
        assert_ne!(of(lined), of(&lined.replace("1 2 3", "1 2 3 trap;")));
        assert_ne!(of(lined), of(&lined.replace("}\n\0", "}\n.func f() {\n}")));
    }
}
