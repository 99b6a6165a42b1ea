//! Reads NumPy's `.npy` files as flat arrays of little-endian elements, which is what a blob holds.

use std::{
    fs::File,
    io::{
        Read, Seek, {self},
    },
    path::Path,
};

use archsweep_model::{ElementType, limits};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

/// NumPy writes about 128 bytes for an array of plain numbers.
const HEADER_BYTES: usize = 4096;
const CHUNK_BYTES: u64 = 256 << 10;

/// The elements of a file, read a chunk at a time.
pub struct Elements {
    pub element: ElementType,
    pub count: u64,
    /// Slowest first, as the elements are stored.
    pub shape: Vec<u64>,
    /// Whether that is the reverse of its own order, as in Fortran.
    pub is_transposed: bool,
    file: File,
    big_endian: bool,
    unread_bytes: u64,
    chunk: io::Cursor<Vec<u8>>,
}

impl Elements {
    pub fn open(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("this is not a regular file"));
        }
        let (mut file, size) = (File::open(path)?, metadata.len());
        let (header, start) = read_header(&mut file)?;
        let dtype = header.dtype();
        let plain = match &dtype {
            DType::Plain(it) => element_of(it).map(|element| (element, it.endianness())),
            DType::Array(..) | DType::Record(_) => None,
        };
        let (element, endianness) = plain
            .ok_or_else(|| invalid(format!("NumPy's type {} is not supported", dtype.descr())))?;
        let mut shape = header.shape().to_vec();
        let is_transposed =
            header.order() == Order::Fortran && shape.iter().filter(|&&it| it > 1).count() > 1;
        if is_transposed {
            shape.reverse();
        }
        let count = header.len();
        let bytes = count.saturating_mul(element.size() as u64);
        if bytes > limits::BUFFER_BYTES {
            let limit = limits::BUFFER_BYTES >> 30;
            return Err(invalid(format!(
                "the array has {bytes} bytes, past the limit of {limit} GiB; divide it"
            )));
        }
        let held = size.saturating_sub(start);
        if held != bytes {
            let problem = if held < bytes { "is truncated" } else { "has data after the array" };
            return Err(invalid(format!(
                "the file {problem}: {count} elements of {element} take {bytes} bytes, and it has {held}"
            )));
        }
        file.seek(io::SeekFrom::Start(start))?;
        let big_endian = endianness == Endianness::Big;
        Ok(Self {
            element,
            count,
            shape,
            is_transposed,
            file,
            big_endian,
            unread_bytes: bytes,
            chunk: Default::default(),
        })
    }

    pub fn size(&self) -> u64 {
        self.count * self.element.size() as u64
    }
}

impl Read for Elements {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let chunk = self.chunk.get_mut();
            chunk.resize(self.unread_bytes.min(CHUNK_BYTES) as usize, 0);
            self.file.read_exact(chunk)?;
            self.unread_bytes -= chunk.len() as u64;
            if self.big_endian {
                chunk.chunks_exact_mut(self.element.size()).for_each(<[u8]>::reverse);
            }
            self.chunk.set_position(0);
        }
        self.chunk.read(out)
    }
}

/// Gives the header and where the elements start.
fn read_header(file: &mut File) -> io::Result<(NpyHeader, u64)> {
    let mut head = Vec::new();
    file.take(HEADER_BYTES as u64).read_to_end(&mut head)?;
    let (text_start, length) = match *head.as_slice() {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ..] => {
            (10, u32::from_le_bytes([a, b, 0, 0]))
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d, ..] => {
            (12, u32::from_le_bytes([a, b, c, d]))
        }
        _ => return Err(invalid("this is not a .npy file, as `numpy.save` writes them")),
    };
    let end = text_start + length as usize;
    let text = head.get(text_start..end).ok_or_else(|| match end > HEADER_BYTES {
        true => invalid(format!("the header is longer than {HEADER_BYTES} bytes")),
        false => invalid("the file is truncated within its header"),
    })?;
    check_header_text(&String::from_utf8_lossy(text))?;
    Ok((NpyHeader::from_reader(&head[..end])?, end as u64))
}

/// npyz recurses without a limit and multiplies the shape without a check.
fn check_header_text(text: &str) -> io::Result<()> {
    if text.contains('\r') {
        return Err(invalid(
            "the file's line ends were converted as if it were text: restore it, and in git put \
             `*.npy binary` in .gitattributes",
        ));
    }
    if text.contains("'|O'") {
        return Err(invalid("the array holds Python objects; save it with a numeric `dtype`"));
    }
    if text.matches(['{', '(', '[']).count() > 2 {
        return Err(invalid("the array holds records; only plain numbers are supported"));
    }
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .filter(|word| word.starts_with(|it: char| it.is_ascii_digit()))
        .try_fold(1u64, |product, word| product.checked_mul(word.parse::<u64>().ok()?.max(1)))
        .filter(|_| !text.contains(['+', '-']))
        .map(drop)
        .ok_or_else(|| invalid("the array's shape is damaged or too large"))
}

/// NumPy has no bfloat16; `ml_dtypes` saves it as two opaque bytes.
pub fn type_string(element: ElementType) -> String {
    let kind = match element {
        ElementType::Bool => 'b',
        ElementType::Bf16 => 'V',
        _ if element.is_float() => 'f',
        _ if element.is_signed_integer() => 'i',
        _ => 'u',
    };
    let order = if element.size() == 1 { '|' } else { '<' };
    format!("{order}{kind}{}", element.size())
}

fn element_of(stored: &TypeStr) -> Option<ElementType> {
    let kind: TypeChar = stored.type_char();
    let spelled = format!("{}{}", kind.to_str(), stored.size_field());
    ElementType::ALL.iter().copied().find(|&element| type_string(element)[1..] == spelled)
}

fn invalid(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}
