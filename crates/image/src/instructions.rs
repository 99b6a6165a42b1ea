//! Tells PTX modules apart by what they do.

use archsweep_model::Digest;

/// Directives that take a line of their own, and change nothing that a thread does.
const IDLE: [&str; 4] = [".version", ".target", ".file", ".loc"];
/// Labels that only debugging sections refer to.
const IDLE_LABELS: [&str; 3] = ["$L__func_begin", "$L__func_end", "$L__tmp"];

/// Equal for modules that differ only in their header, comments and source lines. It drops only
/// whole lines as compilers write them, so that other modules are never taken for equal.
pub fn digest(modules: &[Vec<u8>]) -> Option<Digest> {
    let mut kept = Vec::new();
    for module in modules {
        let text = str::from_utf8(module).ok().filter(|it| !it.contains("/*"))?;
        let mut is_in_section = false;
        for line in text.trim_end_matches('\0').lines().map(str::trim) {
            let first = line.split_whitespace().next().unwrap_or_default();
            let is_plain = !line.contains(';');
            let was_in_section = is_in_section || first == ".section";
            is_in_section = was_in_section && !line.ends_with('}');
            let is_label = line == first && IDLE_LABELS.iter().any(|it| first.starts_with(it));
            let is_idle = was_in_section || is_label || IDLE.contains(&first);
            if !(line.is_empty() || line.starts_with("//") || is_plain && is_idle) {
                kept.extend(line.bytes().chain([b'\n']));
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
