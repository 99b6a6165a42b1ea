//! Shared memory and warp operations. `%cell` is the address of the thread's own eight bytes.

use crate::operation::{Row, row};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row("shared", 4, "r:R", "st.shared.b32 [%cell], $1; ld.shared.<b32 $0, [%cell]|u8 $0, [%cell+1]|s8 $0, [%cell]|s8 $0, [%cell+3]|u16 $0, [%cell]|s16 $0, [%cell+2]>"),
    row("shared", 2, "r:RR", "st.shared.b32 [%cell], $1; st.shared.<b8 [%cell+1]|b16 [%cell+2]|b16 [%cell]>, $2; ld.shared.b32 $0, [%cell]"),
    row("shared", 2, "d:RR", "st.shared.v2.b32 [%cell], {$1, $2}; ld.shared.b64 $0, [%cell]"),
    row("atom", 2, "r:Rr", "st.shared.b32 [%cell], $1; red.shared.<add.u32|min.s32|max.u32|xor.b32|and.b32|inc.u32|dec.u32> [%cell], $2; ld.shared.b32 $0, [%cell]"),
    row("exchange", 1, "r:R", "st.shared.b32 [%cell], $1; bar.sync 0; xor.b32 #a, %cell, <8|40|248>; ld.shared.b32 $0, [#a]; bar.sync 0").collective(),
    row("shfl", 4, "r:Rs", "shfl.sync.<bfly|idx|down>.b32 $0, $1, $2, <31|0x181f>, 0xffffffff").collective(),
    row("shfl", 1, "r:Rs", "shfl.sync.up.b32 $0, $1, $2, 0, 0xffffffff").collective(),
    row("vote", 2, "r:p", "vote.sync.ballot.b32 $0, <|!>$1, 0xffffffff").collective(),
    row("vote", 2, "p:p", "vote.sync.<all|any|uni>.pred $0, <|!>$1, 0xffffffff").collective(),
    row("match", 1, "r:R", "match.any.sync.b32 $0, $1, 0xffffffff").since(70, 60).collective(),
    row("redux", 2, "r:R", "redux.sync.<add.u32|min.s32|max.u32|and.b32|or.b32|xor.b32> $0, $1, 0xffffffff").since(80, 70).collective(),
    row("barrier", 1, "r:p", "bar.red.popc.u32 $0, 0, $1").collective(),
];
