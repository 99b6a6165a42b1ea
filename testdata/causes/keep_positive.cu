// Collects the positive values into a list.
extern "C" __global__ void keep_positive(const int* values, unsigned* length, int* list) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (values[i] > 0) list[atomicAdd(length, 1u)] = values[i];
}
