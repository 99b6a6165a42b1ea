#include "../forms.cuh"

KERNEL f32_multiply(u32* out) {
    TABLE(floats);
#define FORMS(mode) BINARY("mul" mode ".f32", r) TERNARY("fma" mode ".f32", r)
#define MODES(round) FORMS(round) FORMS(round ".sat") TERNARY("mad" round ".f32", r)
    EACH_ROUNDING(MODES)
    BINARY("mul.f32", r)
    // What is left of a product after its rounded value is taken away.
    ROW(r, "{ mul.rn.f32 %0, %1, %2; neg.f32 %0, %0; fma.rm.f32 %0, %1, %2, %0; }", "r"(a.r), "r"(b.r))
}
