#include "../forms.cuh"

KERNEL powers_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r), y = __uint_as_float(b.r);
    rows.put(sqrtf(x)); rows.put(rsqrtf(x)); rows.put(cbrtf(x)); rows.put(rcbrtf(x)); rows.put(powf(x, y));
    rows.put(hypotf(x, y)); rows.put(rhypotf(x, y));
}
