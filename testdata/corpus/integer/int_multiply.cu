#include "../forms.cuh"

KERNEL int_multiply(u32* out) {
    TABLE(integers);
#define FORMS(type, w) \
    BINARY("mul.lo" type, w) BINARY("mul.hi" type, w) TERNARY("mad.lo" type, w) TERNARY("mad.hi" type, w)
    EACH_INTEGER(FORMS)
#define WIDE(type, d, w) OP2("mul.wide" type, d, w, w) OP3("mad.wide" type, d, w, w, d)
    WIDE(".u16", r, h) WIDE(".s16", r, h) WIDE(".u32", l, r) WIDE(".s32", l, r)
    TERNARY("mad.hi.sat.s32", r)
}
