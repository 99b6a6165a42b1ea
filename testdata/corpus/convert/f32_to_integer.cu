#include "../forms.cuh"

KERNEL f32_to_integer(u32* out) {
    TABLE(floats);
#define FORMS(round) \
    OP1("cvt" round ".s16.f32", h, r) OP1("cvt" round ".s32.f32", r, r) OP1("cvt" round ".u32.f32", r, r) \
    OP1("cvt" round ".s64.f32", l, r) OP1("cvt" round ".u64.f32", l, r) OP1("cvt" round ".ftz.s32.f32", r, r)
    EACH_INTEGER_ROUNDING(FORMS)
    OP1("cvt.rzi.u16.f32", h, r) OP1("cvt.rni.sat.s8.f32", r, r) OP1("cvt.rni.sat.u8.f32", r, r)
}
