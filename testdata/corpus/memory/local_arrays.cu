#include "../common.cuh"

KERNEL local_arrays(const u32* in, u32* out) {
    u32 sorted[16];
    for (int n = 0; n < 16; n++) {
        u32 value = in[thread() * 16 + n];
        int at = n;
        for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    for (int n = 0; n < 16; n++) out[thread() * 16 + n] = sorted[n];
}
