//! The suite of `archsweep canary`.
//!
//! Each kernel stands beside the code that computes its right answer on the host. The result is
//! an ordinary suite, so the canary takes no path through the product that users' suites do not.

mod atomics;
mod block;
mod convert;
mod halves;
mod hpc;
mod hunted;
mod integer;
mod kernel;
mod math;
mod real;
mod rounding;
mod tensor;
mod values;
mod warp;

use std::collections::HashMap;

use archsweep_model::Release;

pub use crate::kernel::Array;
use crate::kernel::{Bound, Kernel};

/// The name of the suite among the `files`.
pub const SUITE: &str = "suite.toml";

pub enum Content {
    Text(String),
    /// To be saved as a `.npy` file.
    Array(Array),
}

/// The suite and what it names, by relative path. Math functions are held to the bounds of the
/// `oldest` toolkit that it will meet, or to the widest ones if that is not known.
pub fn files(oldest: Option<Release>) -> Vec<(String, Content)> {
    let mut files = Files::default();
    let mut suite = "name = \"canary\"\n".to_owned();
    for kernel in kernels(oldest) {
        suite += &files.add(kernel);
    }
    let arrays = files.arrays.into_iter().map(|(array, path)| (path, Content::Array(array)));
    files.sources.into_iter().chain(arrays).chain([(SUITE.into(), Content::Text(suite))]).collect()
}

fn kernels(oldest: Option<Release>) -> impl Iterator<Item = Kernel> {
    let families = [
        integer::kernels(),
        math::kernels(oldest),
        rounding::kernels(),
        convert::kernels(),
        halves::kernels(),
        warp::kernels(),
        block::kernels(),
        atomics::kernels(),
        tensor::kernels(),
        hpc::kernels(),
        hunted::kernels(oldest),
    ];
    families.into_iter().flatten()
}

#[derive(Default)]
struct Files {
    sources: Vec<(String, Content)>,
    /// Many kernels share their inputs, so an array is named after its first use.
    arrays: HashMap<Array, String>,
}

impl Files {
    /// Gives the kernel's table in the suite.
    fn add(&mut self, kernel: Kernel) -> String {
        let text = kernel.source();
        let Kernel { name, threads, block, requires, arguments, scalars, .. } = kernel;
        let source = format!("kernels/{name}.cu");
        let mut table = format!(
            "\n[[kernel]]\nname = \"{name}\"\nsources = [\"{source}\"]\n\
             grid = [{}]\nblock = [{block}]\nargs = [\n",
            threads / block
        );
        self.sources.push((source, Content::Text(text)));
        for argument in arguments {
            let label = argument.name;
            table += &format!("  {{ name = \"{label}\", type = \"{}\"", argument.element);
            if let Some(start) = argument.start {
                table += &format!(", file = \"{}\"", self.keep(start, format!("{name}.{label}")));
            }
            if let Some(expected) = argument.expected {
                let path = self.keep(expected, format!("{name}.{label}.expected"));
                table += &format!(", output = true, expected = \"{path}\"");
            }
            table += &match argument.bound {
                Bound::Exact => String::new(),
                Bound::Ulp(ulp) => format!(", tolerance = {{ ulp = {ulp} }}"),
                Bound::Absolute(abs) => format!(", tolerance = {{ abs = {abs:e} }}"),
                Bound::Either(ulp, abs) => {
                    format!(", tolerance = {{ ulp = {ulp}, abs = {abs:e} }}")
                }
            };
            table += " },\n";
        }
        for (label, value) in scalars {
            table += &format!("  {{ name = \"{label}\", type = \"u32\", value = {value} }},\n");
        }
        table += "]\n";
        if let Some(least) = requires {
            // A fleet with no such device has not failed for lacking one.
            table += &format!(
                "requires = {{ compute_capability = \"{least}\" }}\n\
                 matrix = {{ allow_unsupported = true }}\n"
            );
        }
        table
    }

    fn keep(&mut self, array: Array, name: String) -> &str {
        self.arrays.entry(array).or_insert_with(|| format!("arrays/{name}.npy"))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_kernel_has_a_name_of_its_own_and_answers_that_tell_something() {
        let mut names = HashSet::new();
        for kernel in kernels(Some(Release::new(13, 0))) {
            let name = &kernel.name;
            assert!(names.insert(name.clone()), "{name}");
            assert_eq!(kernel.threads % kernel.block, 0, "{name}");
            let outputs = kernel.arguments.iter();
            let answers =
                Vec::from_iter(outputs.filter_map(|it| Some((it.expected.as_ref()?, &it.start))));
            assert!(!answers.is_empty(), "{name}");
            for (answer, start) in answers {
                let values: HashSet<_> = answer.bytes.chunks(answer.element.size()).collect();
                // A fault in folding constants has one right value, which the output does not start as.
                let is_folded =
                    !kernel.scalars.is_empty() && start.as_ref().is_some_and(|it| it != answer);
                assert!(values.len() > 1 || is_folded, "{name} expects one value throughout");
            }
        }
        assert!(names.len() >= 150);
    }
}
