#include "../forms.cuh"

KERNEL sines_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l);
    rows.put(sin(x)); rows.put(cos(x));
}
