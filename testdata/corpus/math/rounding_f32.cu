#include "../forms.cuh"

KERNEL rounding_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r), y = __uint_as_float(b.r);
    rows.put(floorf(x)); rows.put(ceilf(x)); rows.put(truncf(x)); rows.put(rintf(x)); rows.put(nearbyintf(x));
    rows.put(roundf(x)); rows.put(logbf(x)); rows.put(fdimf(x, y)); rows.put(fminf(x, y)); rows.put(fmaxf(x, y));
    rows.put(copysignf(x, y)); rows.put(nextafterf(x, y)); rows.put(ldexpf(x, int(thread() % 600) - 300));
    int exponent; rows.put(frexpf(x, &exponent)); rows.put(float(exponent)); rows.put(float(ilogbf(x)));
    float whole; rows.put(modff(x, &whole)); rows.put(whole);
}
