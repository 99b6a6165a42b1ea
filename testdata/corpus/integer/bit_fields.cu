#include "../forms.cuh"

KERNEL bit_fields(u32* out) {
    TABLE(integers);
    // Positions and lengths are defined from 0 to 255.
    b.r %= thread() < EDGE_COLUMNS ? 256 : 70;
    c.r %= thread() < EDGE_COLUMNS ? 256 : 70;
    OP3("bfe.u32", r, r, r, r) OP3("bfe.s32", r, r, r, r) OP3("bfe.u64", l, l, r, r) OP3("bfe.s64", l, l, r, r)
    ROW(r, "bfi.b32 %0, %1, %2, %3, %4;", "r"(a.r), "r"(u32(noise(3))), "r"(b.r), "r"(c.r))
    ROW(l, "bfi.b64 %0, %1, %2, %3, %4;", "l"(a.l), "l"(noise(3)), "r"(b.r), "r"(c.r))
#define FORMS(mode) \
    BINARY("szext" mode ".u32", r) BINARY("szext" mode ".s32", r) ROW(r, "bmsk" mode ".b32 %0, %1, %2;", "r"(b.r), "r"(c.r))
    FORMS(".clamp") FORMS(".wrap")
}
