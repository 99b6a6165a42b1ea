#include "../forms.cuh"

KERNEL dot_products(u32* out) {
    TABLE(integers);
#define FORMS(types) TERNARY("dp4a" types, r) TERNARY("dp2a.lo" types, r) TERNARY("dp2a.hi" types, r)
    FORMS(".u32.u32") FORMS(".u32.s32") FORMS(".s32.u32") FORMS(".s32.s32")
#define DISTANCE(type, w) TERNARY("sad" type, w)
    EACH_INTEGER(DISTANCE)
}
