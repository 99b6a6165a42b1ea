#include "../forms.cuh"

KERNEL approximations(u32* out) {
    TABLE(floats);
    // Inexact by the specification.
#define FORMS(mode) \
    UNARY("rcp.approx" mode, r) UNARY("sqrt.approx" mode, r) UNARY("rsqrt.approx" mode, r) UNARY("ex2.approx" mode, r) \
    UNARY("lg2.approx" mode, r) BINARY("div.approx" mode, r) BINARY("div.full" mode, r)
    FORMS(".f32") FORMS(".ftz.f32") UNARY("tanh.approx.f32", r)
    a.r = __float_as_uint(thread() / 400.0f);
    UNARY("sin.approx.f32", r) UNARY("cos.approx.ftz.f32", r)
}
