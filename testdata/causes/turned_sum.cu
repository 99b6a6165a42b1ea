// Transposes each warp's tile of 16-bit values, and sums its words.
extern "C" __global__ void turned_sum(const unsigned* words, unsigned* out) {
    __shared__ unsigned sums[64];
    int lane = threadIdx.x;
    unsigned turned;
    asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(turned) : "r"(words[32 * blockIdx.x + lane]));
    sums[lane] = turned;
    sums[lane + 32] = 0;
    __syncwarp();
    sums[lane] += sums[lane + 16];
    sums[lane] += sums[lane + 8];
    sums[lane] += sums[lane + 4];
    sums[lane] += sums[lane + 2];
    sums[lane] += sums[lane + 1];
    if (lane == 0) out[blockIdx.x] = sums[0];
}
