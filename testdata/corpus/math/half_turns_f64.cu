#include "../forms.cuh"

KERNEL half_turns_f64(double* out) {
    TABLE(floats);
    double x = __longlong_as_double(a.l);
    rows.put(sinpi(x)); rows.put(cospi(x));
}
