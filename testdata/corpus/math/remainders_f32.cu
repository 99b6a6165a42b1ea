#include "../forms.cuh"

KERNEL remainders_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r), y = __uint_as_float(b.r);
    rows.put(fmodf(x, y)); rows.put(remainderf(x, y));
}
