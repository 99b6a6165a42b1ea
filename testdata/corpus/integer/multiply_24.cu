#include "../forms.cuh"

KERNEL multiply_24(u32* out) {
    TABLE(integers);
#define FORMS(mode) BINARY("mul24" mode, r) TERNARY("mad24" mode, r)
    FORMS(".lo.u32") FORMS(".lo.s32") FORMS(".hi.u32") FORMS(".hi.s32")
    TERNARY("mad24.hi.sat.s32", r)
}
