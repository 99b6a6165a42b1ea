// Launches that no call of the host makes one by one: those of a graph, and those of a kernel.
#include <cooperative_groups.h>

#include <cstdio>

constexpr int N = 64;

__global__ void fill(int* out, int step) { out[threadIdx.x] += threadIdx.x * step; }

__global__ void early(int* values) {
    cudaGridDependencySynchronize();
    values[threadIdx.x] += 1;
}

__global__ void clustered(int* values) {
    values[blockIdx.x * blockDim.x + threadIdx.x] *= cooperative_groups::this_cluster().num_blocks();
}

#ifdef NESTED
__global__ void parent(int* out) { fill<<<1, N>>>(out, 3); }

int run(int* values) {
    parent<<<1, 1>>>(values);
    return (N - 1) * 3;
}
#else
cudaGraph_t capture(int* values, int step) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    fill<<<1, N, 0, stream>>>(values, step);
    cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{1, N, 0, stream, &attribute, 1};
    cudaLaunchKernelEx(&config, early, values);
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    config.gridDim = 2, config.blockDim = N / 2;
    cudaLaunchKernelEx(&config, clustered, values);
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

int run(int* values) {
    cudaGraph_t graph;
    cudaGraphNode_t clear, child;
    cudaGraphExec_t executable;
    cudaMemsetParams start{values, 0, 0, 4, N, 1};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &start);
    cudaGraphAddChildGraphNode(&child, graph, &clear, 1, capture(values, 3));
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, 0);
    start.value = 7;
    cudaGraphExecMemsetNodeSetParams(executable, clear, &start);
    cudaGraphExecChildGraphNodeSetParams(executable, child, capture(values, 5));
    cudaGraphLaunch(executable, 0);
    return (7 + (N - 1) * 5 + 1) * 2;
}
#endif

int main() {
    int *values, last;
    cudaMalloc(&values, N * sizeof(int));
    cudaMemset(values, 0, N * sizeof(int));
    const int expected = run(values);
    cudaMemcpy(&last, values + N - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("last %d\n", last);
    return last != expected;
}
