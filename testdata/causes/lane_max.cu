// The largest value in each warp, by a tree in shared memory.
extern "C" __global__ void lane_max(const int* values, int* out) {
    __shared__ int best[32];
    int lane = threadIdx.x;
    best[lane] = values[32 * blockIdx.x + lane];
    __syncwarp();
    if (lane < 16) {
        best[lane] = max(best[lane], best[lane + 16]);
        best[lane] = max(best[lane], best[lane + 8]);
        best[lane] = max(best[lane], best[lane + 4]);
        best[lane] = max(best[lane], best[lane + 2]);
        best[lane] = max(best[lane], best[lane + 1]);
    }
    if (lane == 0) out[blockIdx.x] = best[0];
}
