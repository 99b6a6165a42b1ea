// The least of a room, a limit and a negated debt.
extern "C" __global__ void least_slack(const int* room, const int* debt, const int* limit, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = min(limit[i], min(-debt[i], room[i]));
}
