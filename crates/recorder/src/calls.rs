//! What each of the driver's calls means for the record.

use crate::{
    driver::{Arguments, Given},
    graphs::Update,
    interpose::Hook,
    launch::{Launch, WHOLE_GRAPH},
    memory::Kind,
    modules::Owner,
    recorder::{
        Recorder, {self},
    },
    textures::Object,
};

/// Attributes of `cuLaunchKernelEx`, each of which takes this many bytes.
const ATTRIBUTE_BYTES: u64 = 72;

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    GetProcAddress,
    Launch,
    LaunchCooperative,
    LaunchEx,
    Load {
        is_library: bool,
        is_file: bool,
    },
    Unload,
    GetModule,
    GetFunction,
    FunctionOfKernel,
    Allocate,
    /// With the position of its stream among the arguments.
    AllocateOn(usize),
    AllocatePitch,
    AllocateShared,
    Register,
    SetAccess,
    Unmap,
    Free,
    /// Its first argument says what it writes.
    Write,
    /// From its second argument, perhaps to the host.
    Copy,
    WriteAnywhere,
    CreateTexture {
        is_surface: bool,
    },
    DestroyTexture {
        is_surface: bool,
    },
    DestroyArray,
    BeginCapture,
    EndCapture,
    Instantiate,
    UpdateGraph,
    UpdateNode(Update),
    /// Leaves an executable graph other than our copy of it.
    ForgetGraph,
    LaunchGraph,
    EndContext,
}

impl Call {
    /// `name` has no version and no suffix for streams.
    pub fn named(name: &str) -> Option<Self> {
        let load = |is_library, is_file| Self::Load { is_library, is_file };
        Some(match name.strip_prefix("cu")? {
            "GetProcAddress" => Self::GetProcAddress,
            "LaunchKernel" => Self::Launch,
            "LaunchCooperativeKernel" => Self::LaunchCooperative,
            "LaunchKernelEx" => Self::LaunchEx,
            "ModuleLoad" => load(false, true),
            "ModuleLoadData" | "ModuleLoadDataEx" | "ModuleLoadFatBinary" => load(false, false),
            "LibraryLoadFromFile" => load(true, true),
            "LibraryLoadData" => load(true, false),
            "ModuleUnload" | "LibraryUnload" => Self::Unload,
            "LibraryGetModule" => Self::GetModule,
            "ModuleGetFunction" | "LibraryGetKernel" => Self::GetFunction,
            "KernelGetFunction" => Self::FunctionOfKernel,
            "MemAlloc" => Self::Allocate,
            "MemAllocAsync" => Self::AllocateOn(2),
            "MemAllocFromPoolAsync" => Self::AllocateOn(3),
            "MemAllocPitch" => Self::AllocatePitch,
            "MemAllocManaged" | "MemAllocHost" | "MemHostAlloc" => Self::AllocateShared,
            "MemHostRegister" => Self::Register,
            "MemSetAccess" => Self::SetAccess,
            "MemUnmap" => Self::Unmap,
            "MemFree" | "MemFreeAsync" | "MemFreeHost" | "MemHostUnregister" => Self::Free,
            "Memcpy" | "MemcpyAsync" | "MemcpyDtoH" | "MemcpyDtoHAsync" => Self::Copy,
            "TexObjectCreate" => Self::CreateTexture { is_surface: false },
            "SurfObjectCreate" => Self::CreateTexture { is_surface: true },
            "TexObjectDestroy" => Self::DestroyTexture { is_surface: false },
            "SurfObjectDestroy" => Self::DestroyTexture { is_surface: true },
            "ArrayDestroy" => Self::DestroyArray,
            "StreamBeginCapture" | "StreamBeginCaptureToGraph" => Self::BeginCapture,
            "StreamEndCapture" => Self::EndCapture,
            "GraphExecUpdate" => Self::UpdateGraph,
            "GraphExecKernelNodeSetParams" => Self::UpdateNode(Update::Kernel),
            "GraphExecMemcpyNodeSetParams" => Self::UpdateNode(Update::Copy),
            "GraphExecMemsetNodeSetParams" => Self::UpdateNode(Update::Fill),
            "GraphExecChildGraphNodeSetParams" => Self::UpdateNode(Update::Child),
            "GraphExecNodeSetParams" => Self::UpdateNode(Update::Any),
            "GraphExecDestroy" | "GraphNodeSetEnabled" => Self::ForgetGraph,
            "GraphLaunch" => Self::LaunchGraph,
            "CtxDestroy" | "DevicePrimaryCtxReset" | "DevicePrimaryCtxRelease" => Self::EndContext,
            it if it.starts_with("GraphInstantiate") => Self::Instantiate,
            it if it.starts_with("GraphExec") && it.contains("Set") => Self::ForgetGraph,
            it if it.starts_with("Memset")
                || it.starts_with("MemcpyPeer")
                || it.contains("toD") =>
            {
                Self::Write
            }
            it if it.starts_with("Memcpy") => Self::WriteAnywhere,
            _ => return None,
        })
    }
}

/// The call is made, whatever becomes of the record.
pub fn handle(hook: Hook, arguments: Arguments) -> u32 {
    let mut code = None;
    recorder::with(|recorder| match hook.call {
        Call::LaunchGraph if let Some(nodes) = recorder.nodes_of(arguments[0]) => {
            recorder.launch_nodes(nodes, hook.stream(arguments[1]), &mut code)
        }
        _ => record(recorder, hook, arguments, &mut |given| *code.insert(hook.pass_on(given)) == 0),
    });
    code.unwrap_or_else(|| hook.pass_on(&arguments))
}

/// `pass_on` says whether the call succeeded.
fn record(
    recorder: &mut Recorder,
    hook: Hook,
    given: Arguments,
    pass_on: &mut dyn FnMut(&Arguments) -> bool,
) -> Result<(), String> {
    let [first, second, third, ..] = given;
    let stream = |it| hook.stream(it);
    let made = || Given(first).word(0);
    match hook.call {
        Call::Launch | Call::LaunchCooperative => {
            let is_cooperative = hook.call == Call::LaunchCooperative;
            let launch = Launch {
                function: first,
                shape: std::array::from_fn(|at| given[1 + at] as u32),
                stream: stream(given[8]),
                parameters: Given(given[9]),
                extra: Given(if is_cooperative { 0 } else { given[10] }),
                cluster: [0; 3],
                is_cooperative,
            };
            recorder.launch(&launch, &mut || pass_on(&given))?;
        }
        Call::LaunchEx => {
            let config = Given(first);
            let mut launch = Launch {
                shape: std::array::from_fn(|at| config.number::<4>(4 * at as u64) as u32),
                parameters: Given(third),
                extra: Given(given[3]),
                ..Launch::bare(second, stream(config.word(4)))
            };
            for at in (0..config.number::<4>(48)).map(|at| config.word(5) + at * ATTRIBUTE_BYTES) {
                launch.set(Given(at).number::<4>(0), Given(at + 8));
            }
            recorder.launch(&launch, &mut || pass_on(&given))?;
        }
        Call::Load { is_library, is_file } if pass_on(&given) => {
            recorder.modules.load(Owner { handle: made(), is_library }, Given(second), is_file)
        }
        Call::Unload => {
            recorder.settle()?;
            recorder.modules.unload(first).into_iter().for_each(|it| recorder.memory.remove(it));
        }
        Call::GetModule if pass_on(&given) => recorder.modules.alias(made(), second),
        Call::GetFunction if pass_on(&given) => {
            recorder.modules.name(made(), second, Given(third).text())
        }
        Call::FunctionOfKernel if pass_on(&given) => recorder.modules.same_function(made(), second),
        Call::Allocate | Call::AllocateOn(_) => {
            let mut padded = given;
            padded[1] = if second == 0 { 0 } else { second.saturating_add(recorder.padding()) };
            let all =
                if pass_on(&padded) { Some(padded[1]) } else { pass_on(&given).then_some(second) };
            let on = if let Call::AllocateOn(at) = hook.call { stream(given[at]) } else { 0 };
            all.map_or(Ok(()), |all| recorder.allocate(made(), [second, all], on))?;
        }
        Call::AllocatePitch => {
            let (height, mut padded) = (given[3], given);
            let more =
                if third == 0 || height == 0 { 0 } else { recorder.padding().div_ceil(third) };
            padded[3] = height.saturating_add(more);
            let all =
                if pass_on(&padded) { Some(padded[3]) } else { pass_on(&given).then_some(height) };
            let bytes = |rows| rows * Given(second).word(0);
            all.map_or(Ok(()), |all| recorder.allocate(made(), [height, all].map(bytes), 0))?;
        }
        Call::AllocateShared if pass_on(&given) => {
            recorder.memory.add(made(), second, Kind::Shared)
        }
        Call::Register if pass_on(&given) => recorder.memory.add(first, second, Kind::Shared),
        Call::SetAccess if pass_on(&given) => recorder.memory.map(first, second),
        Call::Unmap => {
            recorder.before_transfer();
            recorder.memory.unmap(first, second);
        }
        Call::Free => {
            recorder.before_transfer();
            recorder.memory.remove(first);
        }
        Call::Write | Call::Copy | Call::WriteAnywhere => {
            if hook.call == Call::Copy && !recorder.memory.is_on_device(first) {
                recorder.copy_to_host(second, third)?;
            }
            recorder.before_transfer();
            recorder.memory.written((hook.call != Call::WriteAnywhere).then_some(first));
            pass_on(&given);
        }
        Call::CreateTexture { is_surface } if pass_on(&given) => {
            let [sampler, view] = if is_surface { [0; 2] } else { [third, given[3]] };
            recorder.textures.add(Object::new(made(), Given(second), Given(sampler), view != 0))
        }
        Call::DestroyTexture { is_surface } => recorder.textures.remove(first, is_surface),
        Call::DestroyArray => recorder.forget_array(first)?,
        Call::BeginCapture => {
            recorder.settle()?;
            recorder.captures += u32::from(pass_on(&given));
        }
        Call::EndCapture => {
            pass_on(&given);
            recorder.captures = recorder.captures.saturating_sub(1);
        }
        Call::Instantiate if pass_on(&given) => recorder.graphs.keep(made(), second),
        Call::UpdateGraph if pass_on(&given) => recorder.graphs.keep(first, second),
        Call::UpdateNode(update) if pass_on(&given) => {
            recorder.graphs.update(first, update, second, Given(third))
        }
        Call::ForgetGraph => recorder.graphs.forget(first),
        Call::LaunchGraph => {
            recorder.launch(&Launch::bare(WHOLE_GRAPH, stream(second)), &mut || pass_on(&given))?
        }

        Call::EndContext => recorder.around_end_of_context(&mut || pass_on(&given))?,
        _ => {}
    }
    Ok(())
}
