#include "../forms.cuh"

KERNEL f64_arithmetic(u64* out) {
    TABLE(floats);
#define FORMS(round) \
    BINARY("add" round ".f64", l) BINARY("sub" round ".f64", l) BINARY("mul" round ".f64", l) TERNARY("fma" round ".f64", l)
    EACH_ROUNDING(FORMS)
    BINARY("add.f64", l) BINARY("mul.f64", l) TERNARY("mad.rz.f64", l)
    ROW(l, "{ mul.rn.f64 %0, %1, %2; neg.f64 %0, %0; fma.rm.f64 %0, %1, %2, %0; }", "l"(a.l), "l"(b.l))
    BINARY("min.f64", l) BINARY("max.f64", l) UNARY("abs.f64", l) UNARY("neg.f64", l) BINARY("copysign.f64", l)
}
