#include "../common.cuh"

KERNEL edit_distance(const u8* text, u16* out) {
    __shared__ u16 cost[33][33];
    const u8 *a = text + blockIdx.x * 64, *b = a + 32;
    int i = threadIdx.x + 1;
    cost[i][0] = cost[0][i] = i;
    if (i == 1) cost[0][0] = 0;
    for (int diagonal = 2; diagonal <= 64; diagonal++) {
        __syncthreads();
        int j = diagonal - i;
        if (j >= 1 && j <= 32)
            cost[i][j] = min(min(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] % 4 != b[j - 1] % 4));
    }
    if (i == 32) out[blockIdx.x] = cost[32][32];
}
