#include "../forms.cuh"

KERNEL f32_add(u32* out) {
    TABLE(floats);
#define FORMS(mode) BINARY("add" mode ".f32", r) BINARY("sub" mode ".f32", r)
#define MODES(round) FORMS(round) FORMS(round ".ftz") FORMS(round ".sat") FORMS(round ".ftz.sat")
    EACH_ROUNDING(MODES) MODES("")
}
