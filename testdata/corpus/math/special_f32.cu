#include "../forms.cuh"

KERNEL special_f32(float* out) {
    TABLE(floats);
    float x = __uint_as_float(a.r);
    rows.put(erff(x)); rows.put(erfcf(x)); rows.put(erfinvf(x)); rows.put(normcdff(x)); rows.put(lgammaf(x));
    rows.put(tgammaf(x)); rows.put(j0f(x)); rows.put(y1f(x)); rows.put(cyl_bessel_i0f(x));
}
