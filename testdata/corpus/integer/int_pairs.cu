#include "../forms.cuh"

KERNEL int_pairs(u32* out) {
    TABLE(integers);
    BINARY("add.u16x2", r) BINARY("add.s16x2", r)
    BINARY("min.u16x2", r) BINARY("min.s16x2", r) BINARY("min.relu.s16x2", r) BINARY("min.relu.s32", r)
    BINARY("max.u16x2", r) BINARY("max.s16x2", r) BINARY("max.relu.s16x2", r) BINARY("max.relu.s32", r)
}
