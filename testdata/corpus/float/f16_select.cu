#include "../forms.cuh"

KERNEL f16_select(u16* out) {
    TABLE(halves);
#define FORMS(mode, w) BINARY("min" mode, w) BINARY("max" mode, w)
#define MODES(type, w) \
    FORMS(type, w) FORMS(".ftz" type, w) FORMS(".NaN" type, w) FORMS(".xorsign.abs" type, w) \
    UNARY("abs" type, w) UNARY("abs.ftz" type, w) UNARY("neg" type, w) UNARY("neg.ftz" type, w)
    MODES(".f16", h) MODES(".f16x2", r)
}
