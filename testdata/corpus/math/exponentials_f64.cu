#include "../forms.cuh"

KERNEL exponentials_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l);
    rows.put(exp(x)); rows.put(exp2(x)); rows.put(exp10(x)); rows.put(expm1(x));
}
