#include "../forms.cuh"

KERNEL f64_to_integer(u32* out) {
    TABLE(floats);
#define FORMS(round) \
    OP1("cvt" round ".s32.f64", r, l) OP1("cvt" round ".u32.f64", r, l) OP1("cvt" round ".s64.f64", l, l) \
    OP1("cvt" round ".u64.f64", l, l)
    EACH_INTEGER_ROUNDING(FORMS)
    OP1("cvt.rzi.s16.f64", h, l) OP1("cvt.rzi.u16.f64", h, l)
}
