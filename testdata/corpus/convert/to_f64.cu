#include "../forms.cuh"

KERNEL to_f64(u64* out) {
    TABLE(floats);
    OP1("cvt.f64.f32", l, r) OP1("cvt.ftz.f64.f32", l, r) OP1("cvt.f64.f16", l, h) OP1("cvt.f64.bf16", l, h)
    UNARY("cvt.sat.f64.f64", l)
#define INTEGRAL(round) UNARY("cvt" round ".f64.f64", l)
    EACH_INTEGER_ROUNDING(INTEGRAL)
    a = integers(0);
#define FROM_INTEGERS(round) OP1("cvt" round ".f64.s64", l, l) OP1("cvt" round ".f64.u64", l, l)
    EACH_ROUNDING(FROM_INTEGERS)
    OP1("cvt.rn.f64.s32", l, r) OP1("cvt.rn.f64.u32", l, r) OP1("cvt.rn.f64.s16", l, h)
}
