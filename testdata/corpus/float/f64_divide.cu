#include "../forms.cuh"

KERNEL f64_divide(u64* out) {
    TABLE(floats);
#define FORMS(round) BINARY("div" round ".f64", l) UNARY("rcp" round ".f64", l) UNARY("sqrt" round ".f64", l)
    EACH_ROUNDING(FORMS)
}
