// Negates each value.
#if __CUDA_ARCH__ >= 900
#define CLUSTER __cluster_dims__(2, 1, 1)
#else
#define CLUSTER
#endif

extern "C" __global__ void CLUSTER odd_cluster(const int* values, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = -values[i];
}
