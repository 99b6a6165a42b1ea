#include "../forms.cuh"

KERNEL sines_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r);
    rows.put(sinf(x)); rows.put(cosf(x));
}
