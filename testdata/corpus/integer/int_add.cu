#include "../forms.cuh"

KERNEL int_add(u32* out) {
    TABLE(integers);
#define FORMS(type, w) BINARY("add" type, w) BINARY("sub" type, w) BINARY("min" type, w) BINARY("max" type, w)
    EACH_INTEGER(FORMS)
    BINARY("add.sat.s32", r) BINARY("sub.sat.s32", r)
    UNARY("neg.s16", h) UNARY("neg.s32", r) UNARY("neg.s64", l)
    UNARY("abs.s16", h) UNARY("abs.s32", r) UNARY("abs.s64", l)
}
