//! Following uninitialised bits.

use fastrand::Rng;

use crate::{decode, edgy, run};

#[test]
fn bits_that_are_masked_or_moved_away_are_forgotten() {
    for (name, values, unknown, expected) in [
        ("and.b32", &[0, 0xff][..], &[0xffff_fff0, 0][..], &[0xf0][..]),
        ("or.b16", &[0, 0xff00], &[0xfff0, 0], &[0xf0]),
        ("and.pred d a !b", &[0, 1], &[1, 0], &[0]),
        ("lop3.b32", &[0xff, 0, 0, 0xca], &[0, 0xffff_ff00, 0xff, 0], &[0]),
        ("shl.b32", &[0, 16], &[0xffff_0001, 0], &[0x1_0000]),
        ("shr.s32", &[0, 4], &[0x8000_000f, 0], &[0xf800_0000]),
        ("shr.u32", &[0, 4], &[0, 1], &[0xffff_ffff]),
        ("prmt.b32", &[0, 0, 0x7610], &[0xffff_0000, 0xff00_0000, 0], &[0xff00_0000]),
        ("bfi.b32", &[0, 0, 8, 8], &[0xffff_ff00, 0xffff, 0, 0], &[0xff]),
        ("mov.b64 d {2}", &[0, 0], &[0, u64::MAX], &[0xffff_ffff_0000_0000]),
        ("mov.b32 {2} a", &[0], &[0xff00_0000], &[0, 0xff00]),
        ("cvt.u8.u32", &[0], &[0xffff_ff00], &[0]),
        ("selp.b32", &[0, 0, 1], &[0, 0xff, 0], &[0]),
        ("add.s16", &[0, 0], &[0x100, 0xffff_0000], &[0xff00]),
        ("mad.lo.s32", &[0, 0, 5], &[0xff, 0, 0], &[0]),
    ] {
        let found = decode(name).unknown_bits(values, unknown);
        assert_eq!(&found[..expected.len()], expected, "{name}");
    }
}

#[test]
fn a_bit_called_known_never_changes_with_the_unknown_ones() {
    let examples = include_str!("examples.txt").lines().filter(|line| !line.starts_with('#'));
    let examples = examples.filter_map(|line| Some(line.split_once(':')?.0));
    let others =
        "xor.b64 or.b32 sub.s32 neg.s64 mul.wide.s32 mad.wide.u16 bfe.s32 bfi.b64 brev.b32";
    let mut random = Rng::with_seed(9);
    for name in examples.chain(others.split(' ')) {
        let operation = decode(name);
        for _ in 0..100 {
            let values = [(); 4].map(|()| edgy(&mut random, 64));
            let unknown = [(); 4].map(|()| if random.bool() { edgy(&mut random, 64) } else { 0 });
            let other = [0, 1, 2, 3].map(|i| values[i] ^ unknown[i] & random.u64(..));
            let (before, after) = (run(&operation, &values).0, run(&operation, &other).0);
            let claimed = operation.unknown_bits(&values, &unknown);
            for (i, ty) in operation.destinations().iter().enumerate() {
                let escaped = (before[i] ^ after[i]) & !claimed[i] & ty.mask();
                assert_eq!(escaped, 0, "{name} of {values:x?} with {unknown:x?} unknown");
            }
        }
    }
}
