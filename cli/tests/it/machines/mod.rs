//! Hosts with sick, old, divided and shared GPUs, which the scripted driver stands for.

mod divided;
mod mixed;
mod sick;

use archsweep_testkit::Site;

const SCALE: &str = "__global__ void scale(const float* in, float* out, int by) {\n\
                     while (by < 0) { out[threadIdx.x] += 1; __threadfence(); }\n\
                     out[threadIdx.x] = __expf(in[threadIdx.x]) * by; }\n";

/// `machine` is the scripted driver's description of the host.
pub fn site(machine: &str) -> Site {
    archsweep_testkit::toolkit("13.0");
    let site = crate::scripted_site();
    site.write("machine", machine);
    site.write("scale.cu", SCALE);
    let path = site.path("machine");
    site.set("SCRIPTED_MACHINE", path)
}

/// A case for each factor. A negative one never ends.
fn cases(factors: impl IntoIterator<Item = i32>) -> String {
    let case = |by| {
        format!(
            "[[kernel]]\nname = 'by{by}'\nentry = 'scale'\nsources = ['scale.cu']\ngrid = 1\nblock = 8\n\
             timeout = '2s'\nargs = [{{ name = 'in', type = 'f32', count = 8, random = {{ seed = 1, min = 0, max = 1 }} }},\n\
             {{ name = 'out', type = 'f32', count = 8, output = true }}, {{ name = 'by', type = 'i32', value = {by} }}]\n"
        )
    };
    factors.into_iter().map(case).collect()
}

/// Each case has two cells on a GPU.
pub fn write_suite(site: &Site, factors: impl IntoIterator<Item = i32>) {
    let matrix = "toolkits = ['13.0']\ntargets = ['compute_75', 'compute_80']";
    crate::write_suite(site, matrix, &cases(factors));
}

/// The UUID of the default host's GPU at this position.
fn uuid(position: u32) -> String {
    format!("GPU-000032c8-{position:04x}-0000-0000-000000000000")
}
