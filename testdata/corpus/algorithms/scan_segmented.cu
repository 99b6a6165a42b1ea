#include "../common.cuh"

KERNEL scan_segmented(const float* in, float* out) {
    float sum = in[thread()];
    u32 lane = threadIdx.x % 32, heads = __ballot_sync(WARP, sum < -0.7f) | 1;
    u32 since_head = __clz(heads << (31 - lane));
    for (u32 step = 1; step < 32; step *= 2) {
        float before = __shfl_up_sync(WARP, sum, step);
        if (step <= since_head) sum += before;
    }
    out[thread()] = sum;
}
