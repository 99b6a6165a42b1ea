#include "../forms.cuh"

KERNEL shifts(u32* out) {
    TABLE(integers);
    // Some counts pass the width. PTX defines the result, and the executor gives a note.
    if (thread() >= EDGE_COLUMNS) b.r %= 66;
#define LEFT(type, w) OP2("shl" type, w, w, r)
#define RIGHT(type, w) OP2("shr" type, w, w, r)
    EACH_WIDTH(LEFT) EACH_WIDTH(RIGHT) EACH_INTEGER(RIGHT)
}
