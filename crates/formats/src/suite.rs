//! A suite with its request. What its cases share is written once.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use archsweep_model::*;
use serde::{Deserialize, Serialize};

use crate::{As, Convert, Restore, Stored, Table, convert::stored, is_default, look_up};

stored! {
    struct FlagSet { name: String, flags: Vec<String>, }
    struct Exclusion {
        toolkit: Option<Release>, target: Option<Target>, flags: Option<String>,
        host_compiler: Option<String> = default, compute_capability: Option<Capability>,
        environment: Option<String> = default,
    }
    struct Environment {
        name: String, setup: String = default, wrapper: Vec<String> = default,
        env: BTreeMap<String, String> = default, folder: String = default,
    }
    struct Data { name: String, path: String, contents: Digest, stamp: Digest, }
    struct Requires { compute_capability: Option<Capability>, memory_bytes: Option<u64>, }
    struct Scope {
        hosts: Vec<String> = default, pools: Vec<String> = default, may_miss_ppm: u32 = default,
    }
    struct Selection {
        cases: Option<Choice> = default, hosts: Option<Choice> = default,
        pools: Option<Choice> = default, left_out: BTreeSet<String> = default,
    }
    struct Choice { named: Vec<String> = default, chosen: u64 = default, total: u64 = default, }
    struct Hunt {
        seed: u64, next: u64, kernels: u64, statements: u64, avoided: u64, search_ms: u64,
        faults: Vec<Fault>, gaps: Vec<HuntGap>,
    }
    struct Fault {
        case: String, code: String, instructions: u32, found_ms: Option<u64>, kernels: u64,
        stored: String,
    }
    struct HuntGap { kind: HuntGapKind, kernels: u64, detail: String, blocks: bool, }
    struct RejectedCase { name: String, message: String, }
    struct Sources { files: BTreeMap<String, Digest>, workdir: String, units: Vec<String>, }
    enum Limit { Absolute(bound: u64), Relative(part: u32), }
    struct Recipe {
        command: Option<String>, env: BTreeMap<String, String> = default, timeout_ms: u64 = default,
        executables: BTreeSet<String> = default, folders: BTreeSet<String> = default,
        links: BTreeMap<String, String> = default,
    }
    struct Invocation {
        command: String = default, workdir: String = default,
        env: BTreeMap<String, String> = default, timeout_ms: u64 = default, gpu: bool = default,
        expect_exit: u8 = default, skip_exit: Option<u8>, must_match: Vec<String> = default,
        must_not_match: Vec<String> = default, outputs: Vec<ProgramOutput> = default,
        kernels: Option<KernelChecks> = default, data: Vec<Data> = default,
    }
    struct ProgramOutput {
        name: String, origin: Origin, format: Format, tolerance: Option<Tolerance>,
        expected: Option<(Digest, Option<Layout>)>, allow_nan: bool = default,
    }
    enum Origin { Stdout, Stderr, File(path: String), }
    enum Format { Text(filter: Filter), Npy, Raw(element: ElementType), }
    struct Filter { ignore: Vec<String> = default, extract: Option<String>, }
    struct Waiver {
        origin: String, case: String, cause: Cause, symptom: Option<Symptom> = default,
        status: Option<Status> = default, when: Option<Exclusion>, within: Option<Tolerance>,
        reason: String, until: Date, kernel: Option<String> = default,
    }
}

#[derive(Serialize, Deserialize)]
pub struct SuiteForm {
    name: String,
    matrices: Vec<MatrixForm>,
    sources: As<Vec<Arc<Sources>>>,
    launches: As<Vec<Arc<Launch>>>,
    #[serde(default, skip_serializing_if = "is_default")]
    recipes: As<Vec<Arc<Recipe>>>,
    cases: Vec<CaseForm>,
    #[serde(default)]
    rejected: As<Vec<RejectedCase>>,
    #[serde(default, skip_serializing_if = "is_default")]
    policy: PolicyForm,
}

/// Each also has the request's `reference`, `scope` and whether it only builds.
#[derive(Serialize, Deserialize)]
struct MatrixForm {
    toolkits: Option<Vec<Release>>,
    targets: Vec<Target>,
    compute_capabilities: Option<Vec<Capability>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<Vec<Capability>>,
    #[serde(default, skip_serializing_if = "is_default")]
    build_only: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    host_compilers: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    environments: As<Vec<Arc<Environment>>>,
    every_device: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    scope: As<Scope>,
    exclude: As<Vec<Exclusion>>,
    #[serde(default, skip_serializing_if = "is_default")]
    controls: As<Vec<Exclusion>>,
    allow_unsupported: bool,
    repeats: u32,
    flags: As<Vec<FlagSet>>,
}

/// The rest of the request, but for what has been applied to the cases and what bounds a live run.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct PolicyForm {
    waivers: As<Vec<Waiver>>,
    baseline: As<Option<Arc<Baseline>>>,
    baseline_file: String,
    arrays: Vec<Digest>,
    judges_upgrade: bool,
    #[serde(skip_serializing_if = "is_default")]
    selection: As<Option<Selection>>,
    #[serde(skip_serializing_if = "is_default")]
    is_search: bool,
    #[serde(skip_serializing_if = "is_default")]
    build_limit_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    hunt: As<Option<Arc<Hunt>>>,
    #[serde(skip_serializing_if = "is_default")]
    command: String,
}

#[derive(Default, Serialize, Deserialize)]
struct CaseForm {
    name: String,
    origin: String,
    matrix: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    requires: As<Requires>,
    sources: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    entry: String,
    #[serde(default, skip_serializing_if = "is_default")]
    options: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compiler: Option<Compiler>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    limits: As<Limits>,
    /// In place of a launch: the position of a recipe, and the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<(u32, As<Arc<Invocation>>)>,
}

impl Convert<Stored> for Suite {
    type Form = SuiteForm;
    fn form(&self) -> SuiteForm {
        let (mut matrices, mut sources, mut launches, mut recipes) =
            <(Table<_>, Table<_>, Table<_>, Table<_>)>::default();
        let case = |case: &Case| {
            let own = match case.body.clone() {
                Body::Kernel(Kernel { entry, options, compiler, launch, limits, .. }) => {
                    let (launch, limits) = (Some(launches.position(&launch)), As(limits));
                    CaseForm { entry, options, compiler, launch, limits, ..<_>::default() }
                }
                Body::Program(Program { recipe, invocation, .. }) => CaseForm {
                    program: Some((recipes.position(&recipe), As(invocation))),
                    ..<_>::default()
                },
            };
            let (name, origin, requires) =
                (case.name.clone(), case.origin.clone(), As(case.requires));
            let (matrix, sources) =
                (matrices.position(&case.matrix), sources.position(case.sources()));
            CaseForm { name, origin, matrix, requires, sources, ..own }
        };
        let (cases, request) = (self.cases.iter().map(case).collect(), self.request.clone());
        let matrix = |it: Matrix| MatrixForm {
            toolkits: it.toolkits,
            targets: it.targets,
            compute_capabilities: it.compute_capabilities,
            reference: request.reference.clone(),
            build_only: request.goal == Goal::Inspect,
            host_compilers: it.host_compilers,
            environments: As(it.environments),
            every_device: it.every_device,
            scope: As(request.scope.clone()),
            exclude: As(it.exclude),
            controls: As(it.controls),
            allow_unsupported: it.allow_unsupported,
            repeats: it.repeats,
            flags: As(it.flags),
        };
        SuiteForm {
            name: self.name.clone(),
            matrices: matrices.values.into_iter().map(Arc::unwrap_or_clone).map(matrix).collect(),
            sources: As(sources.values),
            launches: As(launches.values),
            recipes: As(recipes.values),
            cases,
            rejected: As(self.rejected.clone()),
            policy: PolicyForm {
                waivers: As(request.waivers),
                baseline: As(request.baseline),
                baseline_file: request.baseline_file,
                arrays: request.arrays,
                judges_upgrade: request.goal == Goal::Upgrade,
                selection: As(request.selection),
                is_search: request.goal == Goal::Search,
                build_limit_ms: request.build_limit_ms,
                hunt: As(request.hunt),
                command: request.command,
            },
        }
    }
}

impl Restore for Suite {
    /// Equal matrices, sources and launches come back shared.
    fn restore(form: SuiteForm) -> Result<Self, String> {
        let (policy, first) = (form.policy, form.matrices.first());
        let request = Request {
            goal: match first.is_some_and(|it| it.build_only) {
                true => Goal::Inspect,
                false if policy.judges_upgrade => Goal::Upgrade,
                false if policy.is_search => Goal::Search,
                false => Goal::Sweep,
            },
            reference: first.and_then(|it| it.reference.clone()),
            scope: first.map(|it| it.scope.0.clone()).unwrap_or_default(),
            selection: policy.selection.0,
            command: policy.command,
            waivers: policy.waivers.0,
            baseline: policy.baseline.0,
            baseline_file: policy.baseline_file,
            arrays: policy.arrays,
            build_limit_ms: policy.build_limit_ms,
            hunt: policy.hunt.0,
            ..Request::default()
        };
        let matrix = |it: MatrixForm| Matrix {
            toolkits: it.toolkits,
            targets: it.targets,
            compute_capabilities: it.compute_capabilities,
            host_compilers: it.host_compilers,
            environments: it.environments.0,
            every_device: it.every_device,
            exclude: it.exclude.0,
            controls: it.controls.0,
            allow_unsupported: it.allow_unsupported,
            repeats: it.repeats,
            flags: it.flags.0,
        };
        let matrices = Vec::from_iter(form.matrices.into_iter().map(matrix).map(Arc::new));
        let case = |case: CaseForm| {
            let CaseForm { name, origin, requires, entry, options, compiler, limits, .. } = case;
            let sources = look_up(&form.sources.0, case.sources)?;
            let body = match (case.launch, case.program) {
                (Some(launch), None) => {
                    let (launch, limits) = (look_up(&form.launches.0, launch)?, limits.0);
                    Body::Kernel(Kernel { sources, entry, options, compiler, launch, limits })
                }
                (None, Some((recipe, As(invocation)))) => Body::Program(Program {
                    sources,
                    recipe: look_up(&form.recipes.0, recipe)?,
                    invocation,
                }),
                _ => return Err("a case must be either a kernel or a program".to_owned()),
            };
            Ok(Case {
                name,
                origin,
                matrix: look_up(&matrices, case.matrix)?,
                requires: requires.0,
                body,
            })
        };
        let cases = form.cases.into_iter().map(case).collect::<Result<_, String>>()?;
        Ok(Self { name: form.name, cases, rejected: form.rejected.0, request })
    }
}
