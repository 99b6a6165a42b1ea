#include "../forms.cuh"

KERNEL rounding_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l), y = __longlong_as_double(b.l);
    rows.put(floor(x)); rows.put(ceil(x)); rows.put(trunc(x)); rows.put(rint(x)); rows.put(nearbyint(x));
    rows.put(round(x)); rows.put(logb(x)); rows.put(fdim(x, y)); rows.put(fmin(x, y)); rows.put(fmax(x, y));
    rows.put(copysign(x, y)); rows.put(nextafter(x, y)); rows.put(ldexp(x, int(thread() % 600) - 300));
    int exponent; rows.put(frexp(x, &exponent)); rows.put(double(exponent)); rows.put(double(ilogb(x)));
    double whole; rows.put(modf(x, &whole)); rows.put(whole);
}
