#include "../forms.cuh"

KERNEL special_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l);
    rows.put(erf(x)); rows.put(erfc(x)); rows.put(erfinv(x)); rows.put(normcdf(x)); rows.put(lgamma(x));
    rows.put(tgamma(x)); rows.put(j0(x)); rows.put(y1(x)); rows.put(cyl_bessel_i0(x));
}
