#include "../forms.cuh"

KERNEL float_compare(u32* out) {
    TABLE(floats);
#define ORDERS(order) TEST("setp" order ".f32", r) TEST("setp" order ".ftz.f32", r) TEST("setp" order ".f64", l)
    EACH_FLOAT_ORDER(ORDERS)
    OP2("set.ltu.u32.f32", r, r, r) OP2("set.eq.ftz.f32.f32", r, r, r) OP2("set.ge.s32.f64", r, l, l)
#define CLASS(name, type, w) ROW(r, "{ .reg .pred p; testp" name type " p, %1; selp.u32 %0, 1, 0, p; }", #w(a.w))
#define BOTH(name) CLASS(name, ".f32", r) CLASS(name, ".f64", l)
    BOTH(".finite") BOTH(".infinite") BOTH(".number") BOTH(".notanumber") BOTH(".normal") BOTH(".subnormal")
}
