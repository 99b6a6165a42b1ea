#include "../forms.cuh"

KERNEL angles_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r), y = __uint_as_float(b.r);
    rows.put(tanf(x)); rows.put(asinf(x)); rows.put(acosf(x)); rows.put(atanf(x)); rows.put(sinhf(x));
    rows.put(coshf(x)); rows.put(tanhf(x)); rows.put(asinhf(x)); rows.put(acoshf(x)); rows.put(atanhf(x));
    rows.put(atan2f(x, y));
}
