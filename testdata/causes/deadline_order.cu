// Says which of two timers, started together, ends first.
extern "C" __global__ void deadline_order(int now, const int* first, const int* second, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = now + first[i] < now + second[i] ? 1 : 2;
}
