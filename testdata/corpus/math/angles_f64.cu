#include "../forms.cuh"

KERNEL angles_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l), y = __longlong_as_double(b.l);
    rows.put(tan(x)); rows.put(asin(x)); rows.put(acos(x)); rows.put(atan(x)); rows.put(sinh(x));
    rows.put(cosh(x)); rows.put(tanh(x)); rows.put(asinh(x)); rows.put(acosh(x)); rows.put(atanh(x));
    rows.put(atan2(x, y));
}
