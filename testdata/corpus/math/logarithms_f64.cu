#include "../forms.cuh"

KERNEL logarithms_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l);
    rows.put(log(x)); rows.put(log2(x)); rows.put(log10(x)); rows.put(log1p(x));
}
