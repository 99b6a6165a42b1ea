//! The driver's functions. Each takes twelve words, and ignores those past its own.
#![allow(unsafe_code, non_snake_case)]

use std::{env, ffi::CStr, fs::OpenOptions, io::Write, slice, sync::LazyLock};

use parking_lot::Mutex;

use crate::{
    device::{self, Device, INVALID_VALUE, NOT_FOUND, Node, Result},
    machine::{self, MACHINE, Unit},
};

static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(Mutex::default);
const OUT_OF_MEMORY: u32 = 2;
const CONTEXT: u64 = 1;
const OPTIMISATION_LEVEL: u64 = 7;
pub const MEMORY: u64 = 8 << 30;

fn host(address: u64, length: u64) -> &'static mut [u8] {
    // SAFETY: the caller hands the driver this much memory, as cuda.h asks.
    unsafe { slice::from_raw_parts_mut(address as *mut u8, length as usize) }
}

pub fn text(address: u64) -> &'static str {
    // SAFETY: cuda.h asks for a C string there.
    unsafe { CStr::from_ptr(address as *const _) }.to_str().unwrap_or_default()
}

fn number(address: u64, bytes: u64) -> u64 {
    host(address, bytes).iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn words<const N: usize>(address: u64) -> [u64; N] {
    std::array::from_fn(|at| number(address + 8 * at as u64, 8))
}

fn ints<const N: usize>(address: u64) -> [u32; N] {
    std::array::from_fn(|at| number(address + 4 * at as u64, 4) as u32)
}

pub fn put(address: u64, bytes: &[u8]) -> Result {
    if address != 0 {
        host(address, bytes.len() as u64).copy_from_slice(bytes);
    }
    Ok(())
}

pub fn word(address: u64, value: u64) -> Result {
    put(address, &value.to_le_bytes())
}

pub fn int(address: u64, value: u32) -> Result {
    put(address, &value.to_le_bytes())
}

fn image(at: u64) -> &'static [u8] {
    let length = match number(at, 4) {
        0x4662_43b1 => return image(number(at + 8, 8)),
        0xba55_ed50 => 16 + number(at + 8, 8),
        // A cubin ends with one of its two tables of headers.
        0x464c_457f => [(32, 54), (40, 58)]
            .map(|(start, size)| {
                number(at + start, 8) + number(at + size, 2) * number(at + size + 2, 2)
            })
            .into_iter()
            .fold(0, u64::max),
        _ => text(at).len() as u64,
    };
    host(at, length)
}

const FREE_WHEN_TAKEN: u64 = 1 << 20;

fn unit(ordinal: u64) -> Unit {
    MACHINE.visible()[ordinal as u32 as usize]
}

fn attribute(which: u32, unit: Unit) -> Result<u32> {
    Ok(match which {
        1..=3 | 39 => 1024,
        4 => 64,
        5..=7 | 12 => 65_535,
        8 | 81 | 97 => 48 << 10,
        16 => 1,
        75 => unit.capability().major.into(),
        76 => unit.capability().minor.into(),
        133 if MACHINE.version() < 12_030 => return Err(INVALID_VALUE),
        133 => MACHINE.mps.into(),
        _ => 0,
    })
}

fn name(unit: Unit) -> String {
    let model = unit.gpu().capability.map(|it| format!(" {it}")).unwrap_or_default();
    format!("Scripted GPU{model}{}\0", if unit.1 > 0 { " MIG" } else { "" })
}

fn free(device: &Device) -> u64 {
    if device.unit().gpu().is_taken { FREE_WHEN_TAKEN } else { MEMORY }
}

fn error_name(code: u32) -> Option<&'static CStr> {
    (code == device::ILLEGAL_ADDRESS).then_some(c"CUDA_ERROR_ILLEGAL_ADDRESS")
}

/// A newer driver writes each error to the file that `CUDA_LOG_FILE` names.
fn log(code: u32, call: &str) {
    if let Some(path) = env::var_os("CUDA_LOG_FILE").filter(|_| MACHINE.version() >= 12_090) {
        let mut file = OpenOptions::new().append(true).create(true).open(path).unwrap();
        let name =
            error_name(code).map_or(format!("ERROR_{code}"), |it| it.to_string_lossy().into());
        writeln!(file, "Returning {code} ({name}) from {call}").unwrap();
    }
}

fn copy(device: &mut Device, [to, from, length, ..]: [u64; 12]) -> Result {
    device.finish()?;
    let bytes = device.bytes(from, length).unwrap_or_else(|_| host(from, length)).to_vec();
    device.bytes(to, length).unwrap_or_else(|_| host(to, length)).copy_from_slice(&bytes);
    Ok(())
}

fn look_up([name, found, ..]: [u64; 12]) -> Result {
    let named = |suffix| FUNCTIONS.iter().find(|it| it.0.strip_suffix(suffix) == Some(text(name)));
    word(found, named("_v2").or(named("")).ok_or(NOT_FOUND)?.1 as usize as u64)
}

fn node_of(device: &Device, function: u64, shape: &[u64], values: u64) -> Node {
    let sizes =
        (0..).zip(device.kernels[(function - device::FUNCTIONS) as usize].parameter_sizes());
    let parameters =
        sizes.map(|(at, size)| host(number(values + 8 * at, 8), size).to_vec()).collect();
    let shape = std::array::from_fn(|at| shape[at] as u32);
    Node { function, shape, cluster: None, cooperative: false, parameters, pointers: Vec::new() }
}

/// A node's handle is that of its graph and its position.
fn node(device: &mut Device, handle: u64) -> &mut Node {
    &mut device.graphs[(handle >> 16) as usize - 1][handle as u16 as usize]
}

fn list(to: u64, count: u64, all: impl Iterator<Item = u64>) -> Result {
    let bytes = Vec::from_iter(all.flat_map(u64::to_le_bytes));
    word(count, bytes.len() as u64 / 8).and(put(to, &bytes))
}

fn add_graph(device: &mut Device, handle: u64, nodes: Vec<Node>) -> Result {
    device.graphs.push(nodes);
    word(handle, device.graphs.len() as u64)
}

type Function = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u32;

macro_rules! functions {
    (|$device:ident, $given:ident| $($($name:ident)|+ => $body:expr,)+) => {
        /// An exported name may be the recorder's, so the table has functions of its own.
        static FUNCTIONS: &[(&str, Function)] = &[$($((stringify!($name), inner::$name),)+)+];

        mod inner {
            use super::*;

            $($(pub extern "C" fn $name(
                a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64, k: u64, l: u64,
            ) -> u32 {
                #[allow(unused_variables)]
                let call = |$device: &mut Device, $given: [u64; 12]| -> Result { $body };
                let failed = call(&mut DEVICE.lock(), [a, b, c, d, e, f, g, h, i, j, k, l]).err();
                failed.inspect(|&code| log(code, stringify!($name))).unwrap_or(0)
            })+)+
        }

        $($(#[unsafe(no_mangle)]
        extern "C" fn $name(
            a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64, k: u64, l: u64,
        ) -> u32 {
            inner::$name(a, b, c, d, e, f, g, h, i, j, k, l)
        })+)+
    };
}

functions! { |device, it|
    cuInit => MACHINE.start(),
    cuCtxSetCurrent | cuCtxPushCurrent_v2 | cuModuleUnload | cuFuncSetAttribute
    | cuFuncSetCacheConfig | cuEventRecord | cuMemAddressFree | cuMemRelease | cuMemSetAccess
    | cuGraphDestroy | cuGraphKernelNodeGetAttribute => Ok(()),
    cuLinkCreate_v2 | cuLinkAddData_v2 | cuLinkComplete | cuLinkDestroy => Err(INVALID_VALUE),
    cuGetErrorName | cuGetErrorString => {
        word(it[1], error_name(it[0] as u32).ok_or(INVALID_VALUE)?.as_ptr() as u64)
    },
    cuGetProcAddress_v2 => look_up(it),
    cuDriverGetVersion => int(it[0], MACHINE.version()),
    cuDeviceGetCount => int(it[0], MACHINE.visible().len() as u32),
    cuDeviceGet => int(it[0], it[1] as u32),
    cuCtxGetDevice => int(it[0], device.ordinal as u32),
    cuDeviceGetName => put(it[0], name(unit(it[2])).as_bytes()),
    cuDeviceGetUuid => put(it[0], &Unit(unit(it[1]).0, 0).uuid().to_be_bytes()),
    cuDeviceGetUuid_v2 => put(it[0], &unit(it[1]).uuid().to_be_bytes()),
    cuDeviceTotalMem_v2 => word(it[0], MEMORY),
    cuMemGetInfo_v2 => word(it[0], free(device)).and(word(it[1], MEMORY)),
    cuDeviceGetAttribute => int(it[0], attribute(it[1] as u32, unit(it[2]))?),
    cuDevicePrimaryCtxRetain => {
        device.ordinal = it[1] as u32 as usize;
        machine::note("clients", &format!("{}\n", std::process::id()));
        word(it[0], CONTEXT)
    },
    cuCtxGetCurrent | cuCtxPopCurrent_v2 | cuEventCreate | cuMemCreate => word(it[0], CONTEXT),
    cuStreamCreate => word(it[0], 0x100),
    cuEventElapsedTime => put(it[0], &0.01_f32.to_le_bytes()),
    cuCtxSynchronize => device.finish(),
    cuStreamSynchronize => if it[0] == 0 { device.finish() } else { Ok(()) },
    cuMemAlloc_v2 => if it[1] > free(device) { Err(OUT_OF_MEMORY) } else { word(it[0], device.allocate(it[1])) },
    cuMemHostAlloc => word(it[0], vec![0_u8; it[1] as usize].leak().as_ptr() as u64),
    cuMemAddressReserve => word(it[0], it[3]),
    cuMemMap => device.memory.insert(it[0], vec![1; it[1] as usize]).map_or(Ok(()), |_| Err(INVALID_VALUE)),
    cuMemFree_v2 | cuMemUnmap => device.finish().map(|()| drop(device.memory.remove(&it[0]))),
    cuMemcpy | cuMemcpyHtoD_v2 | cuMemcpyDtoH_v2 | cuMemcpyHtoDAsync_v2 | cuMemcpyDtoHAsync_v2
    | cuMemcpyDtoDAsync_v2 => copy(device, it),
    cuMemsetD8_v2 | cuMemsetD8Async => {
        device.waiting.push((it[0], it[1] as u8, it[2]));
        Ok(())
    },
    cuModuleLoadData | cuLibraryLoadData => word(it[0], device.load(image(it[1]), true)?),
    cuModuleLoadDataEx => {
        let mut options = (0..u64::from(it[2] as u32)).map(|at| (number(it[3] + 4 * at, 4), number(it[4] + 8 * at, 4)));
        word(it[0], device.load(image(it[1]), options.all(|it| it != (OPTIMISATION_LEVEL, 0)))?)
    },
    cuModuleGetFunction | cuLibraryGetKernel => word(it[0], device.function(it[1], text(it[2]))?),
    cuModuleGetGlobal_v2 | cuLibraryGetGlobal => {
        let (address, bytes) = device.variable(it[2], text(it[3]))?;
        word(it[0], address).and(word(it[1], bytes))
    },
    cuFuncGetAttribute => int(it[0], if it[1] as u32 == 0 { 1024 } else { 0 }),
    cuOccupancyMaxActiveBlocksPerMultiprocessor => int(it[0], device.resident_blocks(it[1])),
    cuLaunchKernel => device.launch(node_of(device, it[0], &it[1..8], it[9]), it[8]),
    cuLaunchCooperativeKernel => device.launch(Node { cooperative: true, ..node_of(device, it[0], &it[1..8], it[9]) }, it[8]),
    cuLaunchKernelEx => {
        let mut node = node_of(device, it[1], &ints::<7>(it[0]).map(u64::from), it[2]);
        for attribute in (0..number(it[0] + 48, 4)).map(|at| number(it[0] + 40, 8) + 72 * at) {
            match ints::<5>(attribute) {
                [2, _, is_on, ..] => node.cooperative = is_on != 0,
                [4, _, x, y, z] => node.cluster = Some([x, y, z]),
                _ => {}
            }
        }
        device.launch(node, number(it[0] + 32, 8))
    },
    cuArray3DCreate_v2 => word(it[0], device.create_array(words(it[1]))?),
    cuArray3DGetDescriptor_v2 => put(it[0], device.textures.arrays[&it[1]].map(u64::to_le_bytes).as_flattened()),
    cuArrayDestroy => device.memory.remove(&it[0]).map(drop).ok_or(INVALID_VALUE),
    cuMemcpy3DAsync_v2 => {
        // Whole arrays, from and to rows with no gaps.
        let given: [u64; 25] = words(it[0]);
        let [from, to] = [4, 15].map(|at| given[at + if given[at] as u32 == 3 { 3 } else { 2 }]);
        copy(device, [to, from, given[22..].iter().product(), 0, 0, 0, 0, 0, 0, 0, 0, 0])
    },
    cuTexObjectCreate => word(it[0], device.create_texture(words(it[1]), Some(ints(it[2])))?),
    cuSurfObjectCreate => word(it[0], device.create_texture(words(it[1]), None)?),
    cuTexObjectDestroy | cuSurfObjectDestroy => device.textures.objects.remove(&it[0]).map(drop).ok_or(INVALID_VALUE),
    cuStreamBeginCapture_v2 => device.capture.replace((it[0], Vec::new())).map_or(Ok(()), |_| Err(INVALID_VALUE)),
    cuStreamIsCapturing => int(it[1], device.capture.as_ref().is_some_and(|own| own.0 == it[0]).into()),
    cuStreamEndCapture => device.capture.take().ok_or(INVALID_VALUE).and_then(|own| add_graph(device, it[1], own.1)),
    cuGraphClone | cuGraphInstantiateWithFlags => add_graph(device, it[0], device.graphs[it[1] as usize - 1].clone()),
    cuGraphLaunch => device.graphs[it[0] as usize - 1].clone().into_iter().try_for_each(|node| device.launch(node, it[1])),
    cuGraphGetNodes => list(it[1], it[2], (0..device.graphs[it[0] as usize - 1].len() as u64).map(|at| it[0] << 16 | at)),
    cuGraphNodeGetDependencies => list(it[1], it[2], (it[0] as u16 > 0).then(|| it[0] - 1).into_iter()),
    cuGraphNodeGetType => int(it[1], env::var("SCRIPTED_NODE_TYPE").map_or(0, |it| it.parse().unwrap())),
    cuGraphKernelNodeGetParams => {
        let node = node(device, it[0]);
        node.pointers = node.parameters.iter().map(|it| it.as_ptr() as u64).collect();
        word(it[1], node.function)?;
        put(it[1] + 8, node.shape.map(u32::to_le_bytes).as_flattened())?;
        word(it[1] + 40, node.pointers.as_ptr() as u64)
    },
}
