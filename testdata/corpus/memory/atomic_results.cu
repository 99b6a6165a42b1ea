#include "../forms.cuh"

KERNEL atomic_results(u32* out) {
    TABLE(integers);
    // Each thread has cells of its own, so every result is fixed.
    __shared__ u32 cells_r[128];
    __shared__ u64 cells_l[128];
#define ATOMIC(op, w, rest) { \
        Register_##w old, *cell = &cells_##w[threadIdx.x]; \
        *cell = a.w; \
        asm volatile("atom" op " %0, [%1], %2" rest ";" : "=" #w(old) : "l"(cell), #w(b.w), #w(c.w) : "memory"); \
        rows.put(old ^ *cell * 3); \
    }
#define FORMS(bits, w) \
    ATOMIC(".add.u" bits, w, "") ATOMIC(".min.u" bits, w, "") ATOMIC(".min.s" bits, w, "") ATOMIC(".max.u" bits, w, "") \
    ATOMIC(".max.s" bits, w, "") ATOMIC(".and.b" bits, w, "") ATOMIC(".or.b" bits, w, "") ATOMIC(".xor.b" bits, w, "") \
    ATOMIC(".exch.b" bits, w, "") ATOMIC(".acq_rel.cta.cas.b" bits, w, ", %3")
    FORMS("32", r) FORMS("64", l) ATOMIC(".inc.u32", r, "") ATOMIC(".dec.u32", r, "")
}
