#include "../forms.cuh"

KERNEL half_turns_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r);
    rows.put(sinpif(x)); rows.put(cospif(x));
}
