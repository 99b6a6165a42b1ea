#include "../forms.cuh"

KERNEL f32_divide(u32* out) {
    TABLE(floats);
#define FORMS(mode) BINARY("div" mode ".f32", r) UNARY("rcp" mode ".f32", r) UNARY("sqrt" mode ".f32", r)
    EACH_ROUNDING(FORMS)
}
