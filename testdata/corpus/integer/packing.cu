#include "../forms.cuh"

KERNEL packing(u32* out) {
    TABLE(integers);
    ROW(r, "mov.b32 %0, {%1, %2};", "h"(a.h), "h"(b.h))
    ROW(l, "mov.b64 %0, {%1, %2};", "r"(a.r), "r"(b.r))
    ROW(l, "mov.b64 %0, {%1, %2, %3, %1};", "h"(a.h), "h"(b.h), "h"(c.h))
    ROW(h, "mov.b32 {_, %0}, %1;", "r"(a.r))
    ROW(r, "mov.b64 {%0, _}, %1;", "l"(a.l))
    ROW(l, "{ .reg .b16 w, x, y, z; mov.b64 {w, x, y, z}, %1; mov.b64 %0, {z, w, y, x}; }", "l"(a.l))
    ROW(r, "{ .reg .b8 w, x, y, z; mov.b32 {w, x, y, z}, %1; mov.b32 %0, {z, w, y, x}; }", "r"(a.r))
    BINARY("cvt.pack.sat.u16.s32", r) BINARY("cvt.pack.sat.s16.s32", r)
    TERNARY("cvt.pack.sat.u8.s32.b32", r) TERNARY("cvt.pack.sat.s8.s32.b32", r)
    TERNARY("cvt.pack.sat.u4.s32.b32", r) TERNARY("cvt.pack.sat.s2.s32.b32", r)
}
