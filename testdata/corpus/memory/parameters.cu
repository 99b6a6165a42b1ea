#include "../common.cuh"

struct Shape { u8 tag; double scale; short4 steps; const int* in; };

KERNEL parameters(signed char small, Shape shape, bool on, uint3 size, double* out) {
    u32 t = threadIdx.x;
    // Writing to a parameter makes a local copy of it.
    (&shape.steps.x)[t % 4] += small;
    int whole = shape.tag + shape.steps.x * size.x + shape.steps.w * size.z + (on ? shape.steps.y : 0);
    out[t] = fma(shape.scale, double(shape.in[t]), double(whole));
}
