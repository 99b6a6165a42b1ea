#include "../forms.cuh"

KERNEL f32_flush(u32* out) {
    TABLE(floats);
    // PTX leaves open whether a result that rounds up to the least normal number is flushed.
    auto clear_of_it = [](u32 x) { return (x & 0x7FFFFFFF) - 0x7FFFFF < 3 ? x ^ 0x234567 : x; };
    a.r = clear_of_it(a.r), b.r = clear_of_it(b.r), c.r = clear_of_it(c.r);
#define FORMS(mode) \
    BINARY("mul" mode ".f32", r) TERNARY("fma" mode ".f32", r) TERNARY("mad" mode ".sat.f32", r) \
    BINARY("div" mode ".f32", r) UNARY("rcp" mode ".f32", r) UNARY("sqrt" mode ".f32", r)
    FORMS(".rn.ftz") FORMS(".rz.ftz") FORMS(".rm.ftz") FORMS(".rp.ftz")
}
