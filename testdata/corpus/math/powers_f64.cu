#include "../forms.cuh"

KERNEL powers_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l), y = __longlong_as_double(b.l);
    rows.put(sqrt(x)); rows.put(rsqrt(x)); rows.put(cbrt(x)); rows.put(rcbrt(x)); rows.put(pow(x, y));
    rows.put(hypot(x, y)); rows.put(rhypot(x, y));
}
