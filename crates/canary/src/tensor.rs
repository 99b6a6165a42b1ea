//! Matrix products on tensor cores. The factors are small integers, so no sum is rounded and the
//! right answer does not depend on how a generation accumulates.

use half::{bf16, f16};

use crate::{
    kernel::{Array, Element, Kernel},
    real::Real,
    values::small,
};

/// Each is one block of one warp.
const TILES: usize = 4;

/// The rows of `a`, the columns of `b`, the addend and the result, for every tile.
fn product([m, n, k]: [usize; 3]) -> [Vec<i32>; 4] {
    let (a, b, c) =
        (small(1, TILES * m * k, 15), small(2, TILES * n * k, 15), small(3, TILES * m * n, 999));
    let element = |at: usize| {
        let (row, column) = (&a[at / n * k..][..k], &b[(at / (m * n) * n + at % n) * k..][..k]);
        c[at] + row.iter().zip(column).map(|(x, y)| x * y).sum::<i32>()
    };
    let d = (0..c.len()).map(element).collect();
    [a, b, c, d]
}

fn real<T: Real>(value: i32) -> T {
    T::narrow(value.into())
}

/// One `mma` instruction, whose factors are packed into 32-bit words.
fn mma<T: Element, U: Element>(
    name: &str,
    [m, k]: [usize; 2],
    types: &str,
    factor: fn(i32) -> T,
    sum: fn(i32) -> U,
) -> Kernel {
    let [a, b, c, d] = product([m, 8, k]);
    let pack = |values: Vec<i32>| {
        let bytes = Array::of(values.into_iter().map(factor)).bytes;
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)))
    };
    // A thread holds every fourth word of a row, in every eighth row, and two sums in each such row.
    let words = k * T::TYPE.size() / 4;
    let (bands, steps) = (|| (0..m).step_by(8), || (0..words).step_by(4));
    let of_a = steps().flat_map(|step| {
        bands().map(move |band| format!("\"r\"(a[(row + {band}) * {words} + part + {step}])"))
    });
    let of_b = steps().map(|step| format!("\"r\"(b[column * {words} + part + {step}])"));
    let (of_a, of_b) = (Vec::from_iter(of_a), Vec::from_iter(of_b));
    let count = m / 4;
    let kind = if U::TYPE.is_float() { 'f' } else { 'r' };
    let sums = Vec::from_iter((0..count).map(|it| format!("\"+{kind}\"(sums[{it}])")));
    let list = |from: usize, count: usize| {
        Vec::from_iter((from..from + count).map(|it| format!("%{it}"))).join(", ")
    };
    let (in_d, in_a, in_b) =
        (list(0, count), list(count, of_a.len()), list(count + of_a.len(), of_b.len()));
    let (sum_type, sums, factors) = (U::TYPE, sums.join(", "), [of_a, of_b].concat().join(", "));
    let body = format!(
        r#"
        const int row = blockIdx.x * {m} + lane / 4, column = blockIdx.x * 8 + lane / 4, part = lane % 4;
        {sum_type} sums[{count}];
        for (int s = 0; s < {count}; ++s) sums[s] = c[(row + s / 2 * 8) * 8 + part * 2 + s % 2];
        asm volatile("mma.sync.aligned.m{m}n8k{k}.row.col.{types} {{{in_d}}}, {{{in_a}}}, {{{in_b}}}, {{{in_d}}};"
            : {sums}
            : {factors});
        for (int s = 0; s < {count}; ++s) out[(row + s / 2 * 8) * 8 + part * 2 + s % 2] = sums[s];"#
    );
    Kernel::new(format!("tensor_{name}"), 32 * TILES, &body)
        .block(32)
        .input("a", pack(a))
        .input("b", pack(b))
        .input("c", c.into_iter().map(sum))
        .output("out", d.into_iter().map(sum))
}

fn unpacked<T: Real, U: Real>(name: &str, shape: [usize; 3], body: &str) -> Kernel {
    let [a, b, c, d] = product(shape).map(Vec::into_iter);
    Kernel::new(format!("tensor_{name}"), 32 * TILES, body)
        .block(32)
        .input("a", a.map(real::<T>))
        .input("b", b.map(real::<T>))
        .input("c", c.map(real::<U>))
        .output("out", d.map(real::<U>))
}

pub(crate) fn kernels() -> Vec<Kernel> {
    let wmma = "
        const int tile = blockIdx.x * 256;
        wmma::fragment<wmma::matrix_a, 16, 16, 16, f16, wmma::row_major> rows;
        wmma::fragment<wmma::matrix_b, 16, 16, 16, f16, wmma::col_major> columns;
        wmma::fragment<wmma::accumulator, 16, 16, 16, f32> sums;
        wmma::load_matrix_sync(rows, a + tile, 16);
        wmma::load_matrix_sync(columns, b + tile, 16);
        wmma::load_matrix_sync(sums, c + tile, 16, wmma::mem_row_major);
        wmma::mma_sync(sums, rows, columns, sums);
        wmma::store_matrix_sync(out + tile, sums, 16, wmma::mem_row_major);";
    let double = r#"
        f64 left = c[2 * i], right = c[2 * i + 1];
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(left), "+d"(right) : "d"(a[i]), "d"(b[i]));
        out[2 * i] = left;
        out[2 * i + 1] = right;"#;
    let byte = |it| it as i8;
    vec![
        unpacked::<f16, f32>("wmma_f16", [16, 16, 16], wmma).requires("7.0"),
        mma("f16_k8", [16, 8], "f32.f16.f16.f32", real::<f16>, real::<f32>).requires("7.5"),
        mma("i8_k16", [8, 16], "s32.s8.s8.s32", byte, i32::from).requires("7.5"),
        mma("f16_k16", [16, 16], "f32.f16.f16.f32", real::<f16>, real::<f32>).requires("8.0"),
        mma("bf16_k16", [16, 16], "f32.bf16.bf16.f32", real::<bf16>, real::<f32>).requires("8.0"),
        mma("tf32_k8", [16, 8], "f32.tf32.tf32.f32", real::<f32>, real::<f32>).requires("8.0"),
        mma("i8_k32", [16, 32], "s32.s8.s8.s32", byte, i32::from).requires("8.0"),
        unpacked::<f64, f64>("f64_k4", [8, 8, 4], double).requires("8.0"),
    ]
}
