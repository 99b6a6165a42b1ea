#include "../forms.cuh"

KERNEL bf16_arithmetic(u16* out) {
    TABLE(bfloats);
#define ORDERS(mode, w) BINARY("min" mode, w) BINARY("max" mode, w)
#define FORMS(type, w) \
    BINARY("add.rn" type, w) BINARY("sub.rn" type, w) BINARY("mul.rn" type, w) TERNARY("fma.rn" type, w) \
    TERNARY("fma.rn.relu" type, w) UNARY("abs" type, w) UNARY("neg" type, w) \
    ORDERS(type, w) ORDERS(".NaN" type, w) ORDERS(".xorsign.abs" type, w)
    FORMS(".bf16", h) FORMS(".bf16x2", r)
}
