#include "../forms.cuh"

KERNEL narrow_to_integer(u32* out) {
    TABLE(halves);
#define FORMS(round) \
    OP1("cvt" round ".s16.f16", h, h) OP1("cvt" round ".u32.f16", r, h) OP1("cvt" round ".s64.f16", l, h) \
    OP1("cvt" round ".s32.bf16", r, h) OP1("cvt" round ".u64.bf16", l, h)
    EACH_INTEGER_ROUNDING(FORMS)
}
