#include "../common.cuh"

KERNEL reduce_compensated(const double* in, double* out) {
    double sum = 0, lost = 0;
    for (u32 i = thread(); i < 2048; i += 128) {
        double term = in[i] - lost, next = sum + term;
        lost = next - sum - term;
        sum = next;
    }
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(WARP, sum, step);
    if (thread() % 32 == 0) out[thread() / 32] = sum;
}
