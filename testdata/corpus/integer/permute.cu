#include "../forms.cuh"

KERNEL permute(u32* out) {
    TABLE(integers);
    TERNARY("prmt.b32", r) TERNARY("prmt.b32.f4e", r) TERNARY("prmt.b32.b4e", r) TERNARY("prmt.b32.rc8", r)
    TERNARY("prmt.b32.ecl", r) TERNARY("prmt.b32.ecr", r) TERNARY("prmt.b32.rc16", r)
    rows.put(__byte_perm(a.r, b.r, 0x0123)), rows.put(__byte_perm(a.r, b.r, c.r));
}
