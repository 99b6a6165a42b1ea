//! Causes that lie in the source, and the words in it that are no cause. Real compilers build each
//! kernel, and reference devices run it.

use archsweep_model::ElementType;
use archsweep_testkit::{Site, Swept};
use serde_json::Value;

use crate::site;

const DEBUG: &str = "matrix.flags = { default = [], debug = ['-G'] }";
/// Signed overflow that the optimiser relies on, and that leaves no trace in the PTX.
const OVERFLOW: &str = "out[i] = 2147483000 + x[i] * 20 > 2147483000 == x[i] > 0;";

/// Kernels of `(const int* x, int* out, int* other)` for two blocks of 32, with `x` from -99 to 99.
struct Suite {
    site: Site,
    text: String,
}

impl Suite {
    fn new() -> Self {
        Self { site: site(), text: "name = 'causes'\nmatrix.toolkits = ['13.0']\n".to_owned() }
    }

    /// The first line of `body` is line 3.
    fn add(&mut self, name: &str, keys: &str, body: &str) -> &mut Self {
        let head = "__global__ void k(const int* x, int* out, int* other) {\n\
                    int t = threadIdx.x, i = blockIdx.x * 32 + t;";
        self.site.write(&format!("{name}.cu"), format!("{head}\n{body}\n}}\n"));
        let has_expected = self.site.path(&format!("{name}.npy")).exists();
        let expected = if has_expected { format!(", expected = '{name}.npy'") } else { "".into() };
        self.text += &format!(
            "[[kernel]]\nname = '{name}'\nentry = 'k'\ncompiler = 'nvrtc'\nsources = ['{name}.cu']\ngrid = [2]\n\
             block = [32]\nargs = [\n\
             {{ name = 'x', type = 'i32', count = 64, random = {{ seed = 1, min = -99, max = 99 }} }},\n\
             {{ name = 'out', type = 'i32', count = 64, output = true{expected} }},\n\
             {{ name = 'other', type = 'i32', count = 64, fill = 0, output = true }}]\n{keys}\n"
        );
        self
    }

    fn expecting(&mut self, name: &str, element: impl Fn(i32) -> i32, body: &str) -> &mut Self {
        let bytes = Vec::from_iter((0..64).flat_map(|it| element(it).to_le_bytes()));
        let path = self.site.path(&format!("{name}.npy"));
        archsweep_loader::npy::write(&path, ElementType::I32, 64, &mut &bytes[..]).unwrap();
        self.add(name, "", body)
    }

    /// Each case must have just these causes.
    #[track_caller]
    fn check(&self, devices: &str, causes: &[(&str, &str)]) -> Swept {
        self.site.write("suite.toml", &self.text);
        let swept = self.site.sweep(&format!("run suite.toml {devices}")).expect(1, "");
        let named = Vec::from_iter(causes.iter().map(|it| (it.0, swept.causes(it.0))));
        let named = Vec::from_iter(named.iter().map(|it| (it.0, &*it.1)));
        assert_eq!(named, causes, "{}", swept.ran.stdout);
        swept
    }
}

fn finding<'s>(swept: &'s Swept, case: &str) -> &'s Value {
    swept.of_case("findings", case)[0]
}

#[track_caller]
fn says(swept: &Swept, case: &str, text: &str, line: u32) {
    let finding = finding(swept, case);
    assert!(finding["explanation"].to_string().contains(text), "{finding:#}");
    assert_eq!(finding["line"]["line"], line, "{finding:#}");
}

#[test]
fn a_macro_is_the_cause_when_the_result_follows_it() {
    let branch = |test: &str| format!("#if {test}\nout[i] = x[i];\n#else\nout[i] = -x[i];\n#endif");
    let flag = |flag: &str| format!("matrix.flags = {{ default = [], other = ['{flag}'] }}");
    let toolkits = "matrix.toolkits = ['12.4', '13.0']";
    let idle = "\n#if __CUDACC_VER_MINOR__ > 99\nother[i] = 1;\n#endif";
    let swept = Suite::new()
        .add("debug", DEBUG, &branch("defined(__CUDACC_DEBUG__)"))
        .add("defined", &flag("-DNDEBUG"), &branch("defined NDEBUG"))
        .add("dialect", &flag("-std=c++20"), &branch("__cplusplus > 201703L"))
        .add("version", toolkits, &(branch("__CUDACC_VER_MAJOR__ >= 13") + idle))
        .add("value", toolkits, "out[i] = x[i] + CUDART_VERSION;")
        .check(
            "--reference 9.0",
            &["debug", "defined", "dialect", "version", "value"].map(|it| (it, "other_source")),
        );
    says(&swept, "debug", "-G changes __CUDACC_DEBUG__, by which", 3);
    says(&swept, "defined", "-DNDEBUG selects other source", 3);
    says(&swept, "version", "changes __CUDACC_VER_MAJOR__, by which", 3);
}

#[test]
fn a_macro_that_changes_nothing_leaves_the_true_cause() {
    let idle = "#ifdef __CUDACC_DEBUG__\nif (x[i] > 999) __trap();\n#endif\n";
    let fused = "float a = x[i] * 0.37f; out[i] = __float_as_int(a * a - x[63 - i] * 1.3f);";
    let changed = "#if __CUDACC_VER_MAJOR__ >= 12\nif (x[i] > 999) __trap();\n#endif\n\
                   out[i] = __float_as_int(atanf(x[i] * 0.021f));";
    let both = format!("{OVERFLOW}\n#ifdef __CUDACC_DEBUG__\nout[i] += t == 0 ? 5 : 0;\n#endif");
    let unfused = "matrix.flags = { default = [], plain = ['-fmad=false'] }";
    Suite::new()
        .add("comment", DEBUG, &format!("/* #ifdef __CUDACC_DEBUG__ */ {OVERFLOW}"))
        .add("idle", DEBUG, &format!("{idle}{OVERFLOW}"))
        .add("fused", unfused, &format!("{idle}{fused}"))
        .add("changed", "matrix.toolkits = ['11.8', '12.4']", changed)
        .add("both", DEBUG, &both)
        .check(
            "--reference 9.0",
            &[
                ("comment", "front_end"),
                ("idle", "front_end"),
                ("fused", "contraction"),
                ("changed", "math_library"),
                ("both", "front_end other_source"),
            ],
        );
}

/// Reads a neighbour's element twice. For `sm_120`, CUDA 13.0 trusts `__restrict__` and reads it once.
fn exchange(qualifier: &str) -> String {
    format!(
        "__shared__ int tile[32]; tile[t] = x[i]; __syncthreads();
        auto exchange = [t](int* {qualifier} p) {{
            int first = p[t ^ 1]; __syncthreads();
            p[t] = first * 3; __syncthreads();
            return first + p[t ^ 1];
        }};
        out[i] = exchange(tile);"
    )
}

#[test]
fn restrict_is_the_cause_when_a_build_without_it_is_right() {
    let innocent = format!("const int* __restrict__ y = x; other[i] = y[i];\n{OVERFLOW}");
    let racy =
        "__shared__ int tile[32]; int* __restrict__ p = tile; p[t] = x[i]; out[i] = p[31 - t];";
    let aliased =
        "auto set = [](int* __restrict__ a, int* __restrict__ b) { *a = 1; *b = 2; return *a; };
        const int* __restrict__ y = x; out[i] = set(out + i, out + i + y[i] / 100);";
    // The first store is dropped, so the hazard is the compiler's work and not a lack of barriers.
    let dropped = "__shared__ int tile[32]; auto shift = [t](int* __restrict__ p, int own) {
            p[t] = own; __syncthreads(); int left = t ? p[t - 1] : 0; __syncthreads(); p[t] = left; return left; };
        out[i] = shift(tile, x[i]); __syncthreads(); out[i] += tile[31 - t];";
    let swept = Suite::new()
        .expecting("aliased", |_| 2, aliased)
        .add("dropped", "", dropped)
        .add("broken", DEBUG, &exchange("__restrict__"))
        .add("kept", DEBUG, &exchange(""))
        .add("innocent", DEBUG, &innocent)
        .add("racy", DEBUG, racy)
        .check(
            "--reference 12.0",
            &[
                ("aliased", "undefined_behaviour"),
                ("dropped", "undefined_behaviour"),
                ("broken", "undefined_behaviour"),
                ("kept", ""),
                ("innocent", "front_end"),
                ("racy", "race"),
            ],
        );
    says(&swept, "aliased", "Remove __restrict__", 3);
    says(&swept, "broken", "Remove __restrict__", 4);
}

#[test]
fn a_target_is_no_path_unless_the_result_follows_its_macro() {
    let idle = "#if __CUDA_ARCH__ >= 1000\nif (x[i] > 999) __trap();\n#endif\n";
    let path = "#if __CUDA_ARCH__ >= 1000\nout[i] = 1;\n#else\nout[i] = 2;\n#endif";
    let swept = Suite::new()
        .add("idle", "", &format!("{idle}{}", exchange("__restrict__")))
        .add("path", "", &format!("/* __CUDA_ARCH__ */\n{path}"))
        .check(
            "--reference 9.0 --reference 12.0",
            &[("idle", "undefined_behaviour"), ("path", "arch_path")],
        );
    says(&swept, "path", "one path for compute_90 and another for compute_120", 4);
}

#[test]
fn what_a_host_does_otherwise_is_named_only_if_it_accounts_for_every_wrong_element() {
    let cast = "out[i] = (unsigned)(i - 10.0f);";
    let swept = Suite::new()
        .expecting("cast", |i| i - 10, cast)
        .expecting("cast_and_more", |i| if i == 40 { 0 } else { i - 10 }, cast)
        .expecting("shift", |i| 1 << (i % 32), "out[i] = 1u << i;")
        .expecting("byte", |i| i * 4, "char low = i * 4;\nout[i] = low;")
        .expecting("byte_and_more", |i| i * 4 + 1, "char low = i * 4;\nout[i] = low;")
        .check(
            "--reference 9.0",
            &[
                ("cast", "undefined_behaviour"),
                ("cast_and_more", "unknown"),
                ("shift", "undefined_behaviour"),
                ("byte", "front_end"),
                ("byte_and_more", "unknown"),
            ],
        );
    says(&swept, "cast", "casts a float", 3);
    says(&swept, "byte", "signedness of plain `char`", 3);
}

#[test]
fn a_hazard_elsewhere_is_a_finding_and_no_cause() {
    let elsewhere = format!("other[0] = i; {OVERFLOW}");
    let shift = "other[i] = 1u << i;";
    let by_flag = "matrix.flags = { default = [], more = ['-DMORE'] }";
    let more = "other[0] = i;\n#ifdef MORE\nout[i] = 1;\n#else\nout[i] = 2;\n#endif";
    Suite::new()
        .add("race", DEBUG, &elsewhere)
        .add("shift", DEBUG, &format!("{shift} {OVERFLOW}"))
        .add("same_output", DEBUG, &format!("{OVERFLOW} out[i] += i == 63 ? 1u << i : 0;"))
        .add("stray", DEBUG, &format!("other[i] = x[i + 1]; {OVERFLOW}"))
        .add("flag", by_flag, more)
        .check(
            "--reference 9.0",
            &[
                ("race", "front_end race"),
                ("shift", "front_end"),
                ("same_output", "front_end"),
                ("stray", "front_end out_of_bounds"),
                ("flag", "other_source race"),
            ],
        );
}

#[test]
fn no_advice_for_unwritten_elements_would_hide_them() {
    let swept = Suite::new()
        .add("wrapped", "", "out[(unsigned char)(i * 8) / 8] = t;")
        .add("halved", "", "out[i / 2] = i / 2;")
        .add("short", "", "if (i < 60) out[i] = 1;")
        .check("--reference 9.0", &["wrapped", "halved", "short"].map(|it| (it, "uninitialised")));
    says(&swept, "wrapped", "Two blocks wrote the same elements of `out`, and none", 3);
    says(&swept, "halved", "Two threads wrote the same elements", 3);
    assert!(!swept.ran.stdout.contains("fill"), "{}", swept.ran.stdout);
}
