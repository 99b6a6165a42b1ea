#include "../common.cuh"

KERNEL mandelbrot(u8* out) {
    u32 column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y, steps = 0;
    double re = fma(double(column), 0.08, -2.0), im = row / 13.0, x = 0, y = 0;
    for (; steps < 60 && fma(x, x, y * y) < 4; steps++) {
        double next = fma(x, x, fma(-y, y, re));
        y = fma(x + x, y, im), x = next;
    }
    out[row * 32 + column] = steps;
}
