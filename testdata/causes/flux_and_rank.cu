// Sums the flux, and ranks each mask by its highest bit.
extern "C" __global__ void flux_and_rank(const float* flux, const unsigned* mask, float* total, int* rank) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&total[i % 4], flux[i]);
#if __CUDA_ARCH__ >= 800
    rank[i] = 31 - __clz(mask[i]);
#else
    rank[i] = 32 - __clz(mask[i]);
#endif
}
