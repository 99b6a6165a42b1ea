#include "../forms.cuh"

KERNEL fp8(u16* out) {
    TABLE(floats);
    // Widened again, so that the output has a type whose NaNs are known.
#define THROUGH(mode, type) \
    ROW(r, "{ .reg .b16 t; cvt.rn.satfinite" mode type ".f32 t, %1, %2; cvt.rn.f16x2" type " %0, t; }", "r"(a.r), "r"(b.r)) \
    ROW(r, "{ .reg .b16 t; cvt.rn.satfinite" mode type ".f16x2 t, %1; cvt.rn.f16x2" type " %0, t; }", "r"(halves(0).r))
    THROUGH("", ".e4m3x2") THROUGH(".relu", ".e4m3x2") THROUGH("", ".e5m2x2") THROUGH(".relu", ".e5m2x2")
    a.h = thread() * 257 + 1;
    OP1("cvt.rn.f16x2.e4m3x2", r, h) OP1("cvt.rn.relu.f16x2.e5m2x2", r, h)
}
