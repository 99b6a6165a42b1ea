#include "../forms.cuh"

KERNEL f16_flush(u16* out) {
    TABLE(halves);
    // PTX leaves open whether a result that rounds up to the least normal number is flushed.
    auto clear_of_it = [](u16 x) { return u16((x & 0x7FFF) - 0x3FFu < 3 ? x ^ 0x123 : x); };
    a.h = clear_of_it(a.h), b.h = clear_of_it(b.h), c.h = clear_of_it(c.h);
    a.r = u32(b.h) << 16 | a.h, b.r = u32(a.h) << 16 | b.h, c.r = c.h * 0x10001u;
#define FORMS(type, w) \
    BINARY("add.rn.ftz" type, w) BINARY("sub.rn.ftz" type, w) BINARY("mul.rn.ftz" type, w) \
    TERNARY("fma.rn.ftz" type, w) TERNARY("fma.rn.ftz.relu" type, w)
    FORMS(".f16", h) FORMS(".f16x2", r)
}
