// Kernels that need more than pointers: textures, a surface, clusters and a cooperative launch.
// Some releases of ptxas lose the minus sign in `largest`, and the program prints PASS all the same.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstring>
#include <vector>

namespace groups = cooperative_groups;

const int SIDE = 16, N = SIDE * SIDE;

__device__ int largest(int a, int b, int c) { return max(max(a, -b), c); }

__global__ void fetch(cudaTextureObject_t line, cudaTextureObject_t rows, int* out) {
    int i = threadIdx.x;
    out[i] = tex1Dfetch<int>(line, N - 1 - i) + tex2D<int>(rows, i % SIDE + 1.5f, i / SIDE - 0.5f);
}

__global__ void paint(cudaSurfaceObject_t canvas, const int* in) {
    int i = threadIdx.x;
    surf2Dwrite((float)in[i], canvas, i % SIDE * sizeof(float), i / SIDE);
}

__global__ void filter(cudaTextureObject_t image, const int* in, int* out) {
    int i = threadIdx.x;
    float blurred = tex2D<float>(image, i / 200.0f, i / 77.0f);
    out[i] = largest(in[i], in[(i + 1) % N], (int)blurred);  // miscompile
}

__global__ void neighbours(const int* in, int* out) {
    __shared__ int own[N / 4];
    auto cluster = groups::this_cluster();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    own[threadIdx.x] = in[i];
    cluster.sync();
    int other = *cluster.map_shared_rank(own + threadIdx.x, cluster.block_rank() ^ 1);
    cluster.sync();
    out[i] = largest(in[i], other, in[N - 1 - i]);  // miscompile
}

__global__ void together(const int* in, int* spare) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    spare[i] = in[i] + 1;
    groups::this_grid().sync();
    spare[N + i] = largest(in[i], spare[N - 1 - i], spare[(i + 70) % N]);
}

cudaTextureObject_t texture(const cudaResourceDesc& resource, bool filters) {
    cudaTextureDesc sampler = {};
    sampler.filterMode = filters ? cudaFilterModeLinear : cudaFilterModePoint;
    sampler.normalizedCoords = filters;
    sampler.addressMode[0] = sampler.addressMode[1] = filters ? cudaAddressModeWrap : cudaAddressModeClamp;
    cudaTextureObject_t made;
    cudaCreateTextureObject(&made, &resource, &sampler, nullptr);
    return made;
}

// One texture states `missing` more texels than there are.
void use_textures(int* in, int* out, int missing) {
    const cudaChannelFormatDesc whole = {32, 0, 0, 0, cudaChannelFormatKindSigned}, real = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaResourceDesc line = {cudaResourceTypeLinear}, rows = {cudaResourceTypePitch2D}, image = {cudaResourceTypeArray};
    line.res.linear = {in, whole, (N + missing) * sizeof(int)};
    rows.res.pitch2D = {in, whole, SIDE - 3, SIDE, SIDE * sizeof(int)};
    cudaMallocArray(&image.res.array.array, &real, SIDE, SIDE, cudaArraySurfaceLoadStore);
    // The handles that are left do not begin at 1.
    cudaTextureObject_t spare = texture(line, false), first = texture(line, false), second = texture(rows, false);
    cudaSurfaceObject_t canvas;
    cudaCreateSurfaceObject(&canvas, &image);
    cudaTextureObject_t filtered = texture(image, true);
    cudaDestroyTextureObject(spare);
    fetch<<<1, N>>>(first, second, out);
    paint<<<1, N>>>(canvas, out);
    filter<<<1, N>>>(filtered, in, out);
}

int main(int, char** word) {
    std::vector<int> start(N);
    for (int i = 0; i < N; i++) start[i] = i * 7919 % 2001 - 1000;
    int *in, *out;
    cudaMalloc((void**)&in, N * sizeof(int));
    cudaMalloc((void**)&out, 2 * N * sizeof(int));
    cudaMemcpy(in, start.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    void* values[] = {&in, &out};
    if (!strcmp(word[1], "textures")) use_textures(in, out, 0);
    if (!strcmp(word[1], "overstated")) use_textures(in, out, 8);
    if (!strcmp(word[1], "cooperative")) cudaLaunchCooperativeKernel((void*)together, 4, N / 4, values);
    if (!strcmp(word[1], "clusters")) {
        cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
        pairs.val.clusterDim = {2, 1, 1};
        const cudaLaunchConfig_t config = {4, N / 4, 0, nullptr, &pairs, 1};
        cudaLaunchKernelExC(&config, (void*)neighbours, values);
    }
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    puts("PASS");
}
