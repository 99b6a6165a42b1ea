#include "../forms.cuh"

KERNEL f32_select(u32* out) {
    TABLE(floats);
#define FORMS(mode) BINARY("min" mode ".f32", r) BINARY("max" mode ".f32", r)
    FORMS("") FORMS(".ftz") FORMS(".NaN") FORMS(".ftz.NaN") FORMS(".xorsign.abs") FORMS(".NaN.xorsign.abs")
    UNARY("abs.f32", r) UNARY("abs.ftz.f32", r) UNARY("neg.f32", r) UNARY("neg.ftz.f32", r) BINARY("copysign.f32", r)
    TERNARY("slct.f32.f32", r) TERNARY("slct.ftz.f32.f32", r)
}
