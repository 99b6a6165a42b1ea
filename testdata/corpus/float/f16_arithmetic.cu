#include "../forms.cuh"

KERNEL f16_arithmetic(u16* out) {
    TABLE(halves);
#define FORMS(mode, w) BINARY("add.rn" mode, w) BINARY("sub.rn" mode, w) BINARY("mul.rn" mode, w) TERNARY("fma.rn" mode, w)
#define MODES(type, w) FORMS(type, w) FORMS(".sat" type, w) TERNARY("fma.rn.relu" type, w)
    MODES(".f16", h) MODES(".f16x2", r)
}
