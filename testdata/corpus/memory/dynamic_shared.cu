#include "../common.cuh"

KERNEL dynamic_shared(const u32* in, u64* out) {
    extern __shared__ u64 wide[];
    __shared__ u8 bytes[97];
    u16* narrow = reinterpret_cast<u16*>(wide + blockDim.x);
    u32 t = threadIdx.x, value = in[thread()], size;
    wide[t] = u64(value) * value, narrow[t] = value >> 9, bytes[t] = value;
    __syncthreads();
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    out[thread()] = wide[95 - t] + narrow[(t + 1) % 96] + bytes[(t + 50) % 96] + size;
}
