#include "../forms.cuh"

KERNEL exponentials_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r);
    rows.put(expf(x)); rows.put(exp2f(x)); rows.put(exp10f(x)); rows.put(expm1f(x));
}
