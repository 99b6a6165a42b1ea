#include "../forms.cuh"

KERNEL bit_counts(u32* out) {
    TABLE(integers);
    OP1("popc.b32", r, r) OP1("popc.b64", r, l) OP1("clz.b32", r, r) OP1("clz.b64", r, l)
    UNARY("brev.b32", r) UNARY("brev.b64", l)
#define FIND(type, w) OP1("bfind" type, r, w) OP1("bfind.shiftamt" type, r, w)
    FIND(".u32", r) FIND(".s32", r) FIND(".u64", l) FIND(".s64", l)
    ROW(r, "fns.b32 %0, %1, %2, %3;", "r"(a.r), "r"(b.r % 32), "r"(c.r % 17 - 8))
    rows.put(__ffs(a.r)), rows.put(__ffsll(a.l));
}
