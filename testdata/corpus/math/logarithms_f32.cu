#include "../forms.cuh"

KERNEL logarithms_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r);
    rows.put(logf(x)); rows.put(log2f(x)); rows.put(log10f(x)); rows.put(log1pf(x));
}
