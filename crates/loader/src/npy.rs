//! NumPy's `.npy` files, as flat arrays of little-endian elements.

use std::{
    io::{
        BufReader, BufWriter, Read, Write, {self},
    },
    path::Path,
};

use archsweep_model::{ElementType, Layout};
use archsweep_store::npy::{Elements, type_string};
use npyz::{DType, WriterBuilder};

/// Reads a whole array. Errors do not name the file.
pub fn read(path: &Path) -> io::Result<(ElementType, Vec<u8>)> {
    let mut array = open(path)?;
    let mut raw = Vec::new();
    array.read_to_end(&mut raw)?;
    Ok((array.element, raw))
}

/// Writes `count` elements of `raw` as an array of one dimension. On an error, `path` is unchanged.
pub fn write(path: &Path, element: ElementType, count: u64, raw: &mut dyn Read) -> io::Result<()> {
    write_shaped(path, &Layout { element, shape: vec![count] }, raw)
}

/// On an error, `path` is unchanged.
pub fn write_shaped(path: &Path, layout: &Layout, raw: &mut dyn Read) -> io::Result<()> {
    let (element, count) = (layout.element, layout.count());
    if layout.shape.iter().try_fold(1_u64, |all, &it| all.checked_mul(it.max(1))).is_none() {
        return Err(invalid(format!("no array can be {layout}")));
    }
    let dtype = DType::Plain(type_string(element).parse().map_err(invalid)?);
    crate::disk::replace(path, |file| {
        let options = npyz::WriteOptions::<Bits>::new().dtype(dtype).shape(&layout.shape);
        let mut out = BufWriter::new(file);
        let mut writer = options.writer(&mut out).begin_nd()?;
        let mut raw = BufReader::new(raw);
        let mut bits = Bits([0; 8]);
        for _ in 0..count {
            raw.read_exact(&mut bits.0[..element.size()])?;
            writer.push(&bits)?;
        }
        // A blob's reader verifies its digest only on reaching the end.
        if raw.read(&mut [0])? > 0 {
            return Err(invalid(format!("the array has more than {count} elements")));
        }
        writer.finish()?;
        out.flush()
    })
}

/// The elements of an input, whose order must be beyond doubt.
pub(crate) fn open(path: &Path) -> io::Result<Elements> {
    let elements = Elements::open(path)?;
    if elements.is_transposed {
        return Err(invalid(
            "the array is in Fortran order, so the order that the kernel wants is unclear: \
             save `a.ravel(\"C\")` for rows first or `a.ravel(\"F\")` for columns first",
        ));
    }
    Ok(elements)
}

fn invalid(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}

/// One element of any type, which npyz writes unchanged.
struct Bits([u8; 8]);

struct BitsWriter {
    size: usize,
}

impl npyz::Serialize for Bits {
    type TypeWriter = BitsWriter;

    fn writer(dtype: &DType) -> Result<BitsWriter, npyz::DTypeError> {
        let size =
            dtype.num_bytes().ok_or_else(|| npyz::DTypeError::custom("a type with no size"))?;
        Ok(BitsWriter { size })
    }
}

impl npyz::TypeWrite for BitsWriter {
    type Value = Bits;

    fn write_one<W: Write>(&self, mut out: W, bits: &Bits) -> io::Result<()> {
        out.write_all(&bits.0[..self.size])
    }
}
