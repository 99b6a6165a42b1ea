#include "../forms.cuh"

KERNEL remainders_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l), y = __longlong_as_double(b.l);
    rows.put(fmod(x, y)); rows.put(remainder(x, y));
}
