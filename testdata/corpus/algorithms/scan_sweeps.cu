#include "../common.cuh"

KERNEL scan_sweeps(const u32* in, u32* out) {
    __shared__ u32 tree[256];
    u32 t = threadIdx.x, base = blockIdx.x * 256;
    tree[t] = in[base + t], tree[t + 128] = in[base + t + 128];
    for (u32 span = 1; span < 256; span *= 2) {
        __syncthreads();
        u32 at = (t + 1) * span * 2 - 1;
        if (at < 256) tree[at] += tree[at - span];
    }
    for (u32 span = 64; span > 0; span /= 2) {
        __syncthreads();
        u32 at = (t + 1) * span * 2 - 1;
        if (at + span < 256) tree[at + span] += tree[at];
    }
    __syncthreads();
    out[base + t] = tree[t], out[base + t + 128] = tree[t + 128];
}
