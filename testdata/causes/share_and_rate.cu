// The share of each party, and the rate of each payment.
extern "C" __global__ void share_and_rate(const int* stake, const int* parties, const float* paid,
                                          const float* days, int* share, float* rate) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int count = parties[i];
    share[i] = stake[i] * count / count;
    rate[i] = paid[i] / days[i];
}
