//! Expressions of CUDA C++, each beside what it means. Registers are unsigned, and a result is cut
//! to its class.

use crate::{
    module::UNIFORMS,
    operation::{Evaluate, MOVE, Row, row},
};

fn int(bits: u64) -> i32 {
    bits as i32
}

fn short(bits: u64) -> i16 {
    bits as i16
}

fn long(bits: u64) -> i64 {
    bits as i64
}

fn permute(low: u64, high: u64, selector: u64) -> u64 {
    let byte = |place: u64| (high << 32 | low) >> (8 * (selector >> (4 * place) & 7)) & 0xff;
    (0..4).map(|place| byte(place) << (8 * place)).sum()
}

/// The same function on each part of two words.
fn parts(bits: usize, [a, b]: [u64; 2], function: fn(u64, u64) -> u64) -> u64 {
    let mask = (1 << bits) - 1;
    (0..32).step_by(bits).map(|at| (function(a >> at & mask, b >> at & mask) & mask) << at).sum()
}

/// A result in `Option` is undefined where that is `None`.
macro_rules! table {
    ($($kind:tt $weight:literal $signature:literal $text:literal |$($name:tt),*| $value:expr;)+) => {
        vec![$({
            let evaluate: Evaluate = |[$($name,)* ..]| Bits::bits($value);
            Row { evaluate: Some(evaluate), ..row($kind, $weight, $signature, $text) }
        }),+]
    };
}

trait Bits {
    fn bits(self) -> Option<u64>;
}

macro_rules! plain_bits {
    ($($type:ty),+) => {$(
        impl Bits for $type {
            fn bits(self) -> Option<u64> {
                Some(self as u64)
            }
        }
    )+};
}

plain_bits!(bool, i8, i16, i32, i64, i128, u32, u64, u128);

impl<T: Bits> Bits for Option<T> {
    fn bits(self) -> Option<u64> {
        self?.bits()
    }
}

pub(crate) fn rows() -> Vec<Row> {
    table! {
        MOVE 0 "r:r" "$1" |a| a;
        MOVE 0 "p:p" "$1" |a| a;
        MOVE 0 "h:h" "$1" |a| a;
        MOVE 0 "d:d" "$1" |a| a;
        "thread" 6 "r:" "threadIdx.x" |_, _, _, lane| lane;
        "uniform" 1 "r:" "u0" |_| UNIFORMS[0];
        "uniform" 1 "r:" "u1" |_| UNIFORMS[1];
        "uniform" 1 "r:" "u2" |_| UNIFORMS[2];
        "uniform" 1 "r:" "u3" |_| UNIFORMS[3];
        "uniform" 1 "r:" "u4" |_| UNIFORMS[4];
        "uniform" 1 "r:" "u5" |_| UNIFORMS[5];

        "add" 18 "r:rr" "$1 + $2" |a, b| a + b;
        "sub" 18 "r:rr" "$1 - $2" |a, b| a.wrapping_sub(b);
        "logic" 8 "r:rr" "$1 ^ $2" |a, b| a ^ b;
        "logic" 10 "r:rr" "$1 & $2" |a, b| a & b;
        "logic" 8 "r:rr" "$1 | $2" |a, b| a | b;
        "shl" 10 "r:rs" "$1 << ($2 & 31)" |a, b| a << (b & 31);
        "shr" 8 "r:rs" "$1 >> ($2 & 31)" |a, b| a >> (b & 31);
        "shr" 6 "r:rs" "(int)$1 >> ($2 & 31)" |a, b| int(a) >> (b & 31);
        "mul" 10 "r:rr" "$1 * $2" |a, b| a * b;
        "selp" 14 "r:rrp" "$3 ? $1 : $2" |a, b, p| if p == 1 { a } else { b };
        "sub" 7 "r:r" "-$1" |a| a.wrapping_neg();
        "logic" 5 "r:r" "~$1" |a| !a;
        "selp" 4 "r:p" "(unsigned)$1" |p| p;
        "add" 2 "r:rr" "(int)$1 + (int)$2" |a, b| int(a).checked_add(int(b));
        "sub" 2 "r:rr" "(int)$1 - (int)$2" |a, b| int(a).checked_sub(int(b));
        "mul" 1 "r:rr" "(int)$1 * (int)$2" |a, b| int(a).checked_mul(int(b));
        "minmax" 3 "r:rr" "min($1, $2)" |a, b| a.min(b);
        "minmax" 3 "r:rr" "max($1, $2)" |a, b| a.max(b);
        "minmax" 4 "r:rr" "min((int)$1, (int)$2)" |a, b| int(a).min(int(b));
        "minmax" 4 "r:rr" "max((int)$1, (int)$2)" |a, b| int(a).max(int(b));
        "abs" 3 "r:r" "(int)$1 < 0 ? -$1 : $1" |a| int(a).unsigned_abs();
        "abs" 1 "r:r" "abs((int)$1)" |a| int(a).checked_abs();
        "mulhi" 2 "r:rr" "__umulhi($1, $2)" |a, b| (a * b) >> 32;
        "mulhi" 3 "r:rr" "__mulhi((int)$1, (int)$2)" |a, b| (i64::from(int(a)) * i64::from(int(b))) >> 32;
        "shf" 3 "r:rrs" "__funnelshift_l($1, $2, $3)" |a, b, n| ((b << 32 | a) << (n & 31)) >> 32;
        "shf" 3 "r:rrs" "__funnelshift_r($1, $2, $3)" |a, b, n| (b << 32 | a) >> (n & 31);
        "shf" 2 "r:rs" "$1 << ($2 & 31) | $1 >> (-$2 & 31)" |a, n| (a as u32).rotate_left(n as u32);
        "prmt" 5 "r:rrm" "__byte_perm($1, $2, $3 & 0x7777)" |a, b, selector| permute(a, b, selector);
        "popc" 2 "r:r" "__popc($1)" |a| a.count_ones();
        "clz" 2 "r:r" "__clz((int)$1)" |a| (a as u32).leading_zeros();
        "clz" 1 "r:r" "__ffs((int)$1)" |a| if a == 0 { 0 } else { a.trailing_zeros() + 1 };
        "brev" 2 "r:r" "__brev($1)" |a| (a as u32).reverse_bits();
        "sad" 1 "r:rrr" "__usad($1, $2, $3)" |a, b, c| a.abs_diff(b) + c;
        "sad" 1 "r:rrr" "__sad((int)$1, (int)$2, $3)" |a, b, c| u64::from(int(a).abs_diff(int(b))) + c;
        "mul24" 1 "r:rr" "__umul24($1, $2)" |a, b| (a & 0xff_ffff) * (b & 0xff_ffff);
        "div" 1 "r:rn" "$1 / $2" |a, b| a.checked_div(b);
        "div" 1 "r:rn" "$1 % $2" |a, b| a.checked_rem(b);
        "div" 1 "r:rn" "(int)$1 / (int)$2" |a, b| int(a).checked_div(int(b));
        "div" 1 "r:rn" "(int)$1 % (int)$2" |a, b| int(a).checked_rem(int(b));
        "extend" 3 "r:r" "(int)(signed char)$1" |a| a as i8;
        "add16x2" 2 "r:rr" "__vadd2($1, $2)" |a, b| parts(16, [a, b], u64::wrapping_add);
        "minmax16x2" 1 "r:rr" "__vmaxu2($1, $2)" |a, b| parts(16, [a, b], u64::max);
        "video4" 1 "r:rr" "__vsub4($1, $2)" |a, b| parts(8, [a, b], u64::wrapping_sub);
        "video4" 1 "r:rr" "__vabsdiffu4($1, $2)" |a, b| parts(8, [a, b], u64::abs_diff);

        "setp" 8 "p:rk" "$1 == $2" |a, b| a == b;
        "setp" 8 "p:rk" "$1 != $2" |a, b| a != b;
        "setp" 5 "p:rk" "$1 < $2" |a, b| a < b;
        "setp" 5 "p:rk" "$1 > $2" |a, b| a > b;
        "setp" 5 "p:rk" "(int)$1 <= (int)$2" |a, b| int(a) <= int(b);
        "setp" 5 "p:rk" "(int)$1 >= (int)$2" |a, b| int(a) >= int(b);
        "flags" 2 "p:pp" "$1 && $2" |a, b| a & b;
        "flags" 2 "p:pp" "$1 || $2" |a, b| a | b;
        "flags" 1 "p:pp" "$1 != $2 ? true : false" |a, b| a != b;
        "setp16" 2 "p:hk" "(short)$1 < (short)$2" |a, b| short(a) < short(b);
        "setp64" 2 "p:dk" "(long long)$1 < (long long)$2" |a, b| long(a) < long(b);

        "widen16" 4 "r:h" "(unsigned)(unsigned short)$1" |a| a;
        "widen16" 6 "r:h" "(int)(short)$1" |a| short(a);
        "narrow16" 8 "h:r" "(unsigned short)$1" |a| a;
        "add16" 2 "h:hh" "$1 + $2" |a, b| a + b;
        "add16" 3 "h:hh" "$1 - $2" |a, b| a.wrapping_sub(b);
        "logic16" 2 "h:hh" "$1 ^ $2" |a, b| a ^ b;
        "shift16" 2 "h:hs" "(short)$1 >> ($2 & 15)" |a, b| short(a) >> (b & 15);
        "mul16" 2 "h:hh" "(unsigned)$1 * $2" |a, b| a * b;
        "minmax16" 2 "h:hh" "$1 < $2 ? $1 : $2" |a, b| a.min(b);
        "minmax16" 2 "h:hh" "(short)$1 > (short)$2 ? $1 : $2" |a, b| short(a).max(short(b));
        "abs16" 2 "h:h" "abs((int)(short)$1)" |a| i32::from(short(a)).abs();

        "narrow64" 5 "r:d" "(unsigned)(unsigned long long)$1" |a| a;
        "narrow64" 5 "r:d" "$1 >> 32" |a| a >> 32;
        "widen64" 5 "d:r" "(unsigned long long)$1" |a| a;
        "widen64" 5 "d:r" "(long long)(int)$1" |a| int(a);
        "add64" 4 "d:dd" "$1 + $2" |a, b| a.wrapping_add(b);
        "add64" 4 "d:dd" "$1 - $2" |a, b| a.wrapping_sub(b);
        "logic64" 2 "d:dd" "$1 ^ $2" |a, b| a ^ b;
        "logic64" 2 "d:dd" "$1 & $2" |a, b| a & b;
        "shift64" 3 "d:ds" "$1 << ($2 & 63)" |a, b| a << (b & 63);
        "shift64" 2 "d:ds" "$1 >> ($2 & 63)" |a, b| a >> (b & 63);
        "shift64" 2 "d:ds" "(long long)$1 >> ($2 & 63)" |a, b| long(a) >> (b & 63);
        "mul64" 4 "d:dd" "$1 * $2" |a, b| a.wrapping_mul(b);
        "mul64" 1 "d:dd" "__umul64hi($1, $2)" |a, b| (u128::from(a) * u128::from(b)) >> 64;
        "mul64" 1 "d:dd" "__mul64hi((long long)$1, (long long)$2)" |a, b| (i128::from(long(a)) * i128::from(long(b))) >> 64;
        "minmax64" 2 "d:dd" "min((long long)$1, (long long)$2)" |a, b| long(a).min(long(b));
        "selp" 2 "d:ddp" "$3 ? $1 : $2" |a, b, p| if p == 1 { a } else { b };
    }
}
