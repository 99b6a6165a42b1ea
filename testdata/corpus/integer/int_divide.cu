#include "../forms.cuh"

KERNEL int_divide(u32* out) {
    TABLE(integers);
    // PTX leaves open a division by zero, and that of the least value by -1.
    if (b.h == 0 || (a.h == 0x8000 && b.h == 0xFFFF)) b.h = 5;
    if (b.r == 0 || (a.r == 1u << 31 && b.r == ~0u)) b.r = 5;
    if (b.l == 0 || (a.l == 1ull << 63 && b.l == ~0ull)) b.l = 5;
#define FORMS(type, w) BINARY("div" type, w) BINARY("rem" type, w)
    EACH_INTEGER(FORMS)
    rows.put(int(a.r) / 7), rows.put(int(a.r) % -12), rows.put(a.r / 1000), rows.put(i64(a.l) / 1000003);
}
