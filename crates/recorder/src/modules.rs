//! Which image and name each function handle stands for, and what the agent says of that kernel.

use std::{
    borrow::Cow,
    collections::HashMap,
    ffi::{CStr, CString, OsStr},
    os::unix::ffi::OsStrExt,
    rc::Rc,
};

use crate::{
    driver::{Given, Result, cuda},
    launch::{COPY, Launch, WHOLE_GRAPH},
    memory::Kind as MemoryKind,
    messages::{Kind, WHOLE_GRAPH_NAME},
    recorder::Recorder,
};

const WRAPPER_MAGIC: u64 = 0x4662_43b1;
const FATBIN_MAGIC: u64 = 0xba55_ed50;
const ELF_MAGIC: u64 = 0x464c_457f;

/// A module or a library.
#[derive(Clone, Copy)]
pub struct Owner {
    pub handle: u64,
    pub is_library: bool,
}

struct Image {
    owner: Owner,
    number: u64,
    /// Until they are sent.
    parts: Vec<Cow<'static, [u8]>>,
    /// The addresses of those that were looked up.
    variables: Vec<u64>,
}

/// A kernel as the agent knows it.
pub struct Kernel {
    pub number: u64,
    pub is_watched: bool,
    pub may_use_textures: bool,
    /// The offset and size of each. Only a newer driver tells the offset.
    pub parameters: Vec<(Option<u64>, u64)>,
    /// The address of each, or 0 if the driver does not find it.
    pub variables: Vec<u64>,
    /// The occurrences to take a snapshot of.
    pub wanted: Vec<u64>,
}

#[derive(Default)]
pub struct Modules {
    loaded: u64,
    images: HashMap<u64, Image>,
    /// The library of each module that comes from one.
    libraries: HashMap<u64, u64>,
    /// The owner and name of each function.
    names: HashMap<u64, (u64, CString)>,
    kernels: HashMap<u64, Rc<Kernel>>,
}

impl Modules {
    pub fn load(&mut self, owner: Owner, given: Given, is_file: bool) {
        let kept = |part: &'static [u8]| match Given(part.as_ptr() as u64).is_static() {
            true => Cow::Borrowed(part),
            false => Cow::Owned(part.to_vec()),
        };
        let parts = match is_file {
            true => Vec::from_iter(
                std::fs::read(OsStr::from_bytes(given.text().to_bytes())).map(Cow::Owned),
            ),
            false => parts(given).into_iter().map(kept).collect(),
        };
        self.loaded += 1;
        self.images.insert(
            owner.handle,
            Image { owner, number: self.loaded, parts, variables: Vec::new() },
        );
    }

    /// Gives the addresses of its variables. The driver will use its handles again.
    pub fn unload(&mut self, owner: u64) -> Vec<u64> {
        self.libraries.retain(|_, library| *library != owner);
        for (function, _) in self.names.extract_if(|_, it| it.0 == owner) {
            self.kernels.remove(&function);
        }
        self.images.remove(&owner).map(|it| it.variables).unwrap_or_default()
    }

    /// Libraries and their kernels outlast a context. The addresses of their variables do not.
    pub fn end_context(&mut self) {
        self.kernels.clear();
    }

    pub fn alias(&mut self, module: u64, library: u64) {
        self.libraries.insert(module, library);
    }

    pub fn name(&mut self, function: u64, owner: u64, name: &CStr) {
        let named = (*self.libraries.get(&owner).unwrap_or(&owner), name.to_owned());
        if self.names.insert(function, named.clone()) != Some(named) {
            self.kernels.remove(&function);
        }
    }

    pub fn same_function(&mut self, function: u64, kernel: u64) {
        if let Some((owner, name)) = self.names.get(&kernel).cloned() {
            self.name(function, owner, &name);
        }
    }

    /// For a handle that came from a call without a hook, as an older runtime's do.
    fn ask_driver(&mut self, function: u64) {
        let (mut name, mut owner) = (0_u64, 0_u64);
        if cuda!(cuFuncGetName(&raw mut name, function)).is_ok()
            && cuda!(cuFuncGetModule(&raw mut owner, function)).is_ok()
            || cuda!(cuKernelGetName(&raw mut name, function)).is_ok()
                && cuda!(cuKernelGetLibrary(&raw mut owner, function)).is_ok()
            || name != 0
        {
            let name = Given(name).text();
            self.name(function, self.owner_of(owner, name), name);
        }
    }

    /// A graph's node names a library's kernel by a module that no hooked call has handed out.
    fn owner_of(&self, module: u64, name: &CStr) -> u64 {
        if self.images.contains_key(self.libraries.get(&module).unwrap_or(&module)) {
            return module;
        }
        let known =
            self.names.values().filter(|it| *it.1 == *name && self.images.contains_key(&it.0));
        let mut owners = known.map(|it| it.0);
        owners.next().filter(|first| owners.all(|it| it == *first)).unwrap_or(module)
    }
}

/// An image does not come with its length, so its headers must tell.
fn parts(image: Given) -> Vec<&'static [u8]> {
    let length = match image.number::<4>(0) {
        WRAPPER_MAGIC => {
            // A linked program's wrapper lists the fatbins of its units too, which have the PTX.
            let units = Given(if image.number::<4>(4) == 2 { image.word(2) } else { 0 });
            let units = (0..).map(|at| units.word(at)).take_while(|&it| it != 0);
            return [image.word(1)]
                .into_iter()
                .chain(units)
                .flat_map(|it| parts(Given(it)))
                .collect();
        }
        FATBIN_MAGIC => image.number::<2>(6) + image.word(1),
        ELF_MAGIC => {
            let table = |start, sizes| {
                image.word(start) + image.number::<2>(sizes) * image.number::<2>(sizes + 2)
            };
            let sections = (0..image.number::<2>(60))
                .map(|at| Given(image.0 + image.word(5) + at * image.number::<2>(58)));
            // Other kinds of section, such as shared memory, have a size and no bytes.
            let ends =
                sections.filter(|it| it.number::<4>(4) < 8).map(|it| it.word(3) + it.word(4));
            ends.fold(table(4, 54).max(table(5, 58)), u64::max)
        }
        _ => image.text().count_bytes() as u64,
    };
    vec![image.bytes(length)]
}

/// `None` before CUDA 12.4.
fn parameters_of(function: u64) -> Option<Vec<(Option<u64>, u64)>> {
    let ask = |is_kernel, index: u64| {
        let (mut offset, mut size) = (0_u64, 0_u64);
        let asked = match is_kernel {
            true => cuda!(cuKernelGetParamInfo(function, index, &raw mut offset, &raw mut size)),
            false => cuda!(cuFuncGetParamInfo(function, index, &raw mut offset, &raw mut size)),
        };
        asked.ok().map(|()| (Some(offset), size))
    };
    let is_kernel = [false, true].into_iter().find(|&it| ask(it, 0).is_some())?;
    Some((0..).map_while(|index| ask(is_kernel, index)).collect())
}

impl Recorder {
    /// `None` where nothing tells its name.
    pub fn kernel(&mut self, launch: &Launch) -> Result<Option<Rc<Kernel>>> {
        let function = launch.function;
        if let Some(known) = self.modules.kernels.get(&function) {
            return Ok(Some(known.clone()));
        }
        if function <= WHOLE_GRAPH {
            self.modules.name(function, 0, if function == COPY { c"" } else { WHOLE_GRAPH_NAME });
        } else if !self.modules.names.contains_key(&function) {
            self.modules.ask_driver(function);
        }
        let Some((owner, name)) = self.modules.names.get(&function).cloned() else {
            return Ok(None);
        };
        let image = self.modules.images.get_mut(&owner);
        let (number, parts) =
            image.map_or((0, Vec::new()), |it| (it.number, std::mem::take(&mut it.parts)));
        if !parts.is_empty() {
            self.send(Kind::Image, &[number], &parts.concat())?;
        }
        let told = Some(function).filter(|&it| it > WHOLE_GRAPH).and_then(parameters_of);
        let mut numbers = vec![number];
        numbers.extend(launch.shape.iter().map(|&it| u64::from(it)));
        numbers.extend(told.iter().flatten().map(|it| it.1));
        self.send(Kind::Kernel, &numbers, name.as_bytes())?;
        let about = self.receive()?;
        let [number, is_watched, may_use_textures, launches, count, ref rest @ ..] =
            about.numbers[..]
        else {
            return Err("the agent does not know the kernel".to_owned());
        };
        let (sizes, wanted) = rest.split_at(rest.len().min(count as usize));
        let names = about.bytes.split_inclusive(|&it| it == 0).flat_map(CStr::from_bytes_with_nul);
        let kernel = Rc::new(Kernel {
            number,
            is_watched: is_watched != 0,
            may_use_textures: may_use_textures != 0,
            parameters: told.unwrap_or_else(|| sizes.iter().map(|&it| (None, it)).collect()),
            variables: names.map(|name| self.variable(owner, name)).collect(),
            wanted: wanted.to_vec(),
        });
        let count = self.counts.entry(number).or_default();
        count.launches = launches.max(count.launches);
        self.modules.kernels.insert(function, kernel.clone());
        Ok(Some(kernel))
    }

    fn variable(&mut self, owner: u64, name: &CStr) -> u64 {
        let (mut address, mut bytes) = (0_u64, 0_u64);
        let image = self.modules.images.get_mut(&owner);
        let found = match image.as_ref().is_some_and(|it| it.owner.is_library) {
            true => {
                cuda!(cuLibraryGetGlobal(&raw mut address, &raw mut bytes, owner, name.as_ptr()))
            }
            false => {
                cuda!(cuModuleGetGlobal_v2(&raw mut address, &raw mut bytes, owner, name.as_ptr()))
            }
        };
        if found.is_err() || bytes == 0 {
            return 0;
        }
        if !self.memory.all.contains_key(&address) {
            self.memory.add(address, bytes, MemoryKind::Variable);
            image.into_iter().for_each(|it| it.variables.push(address));
        }
        address
    }
}
