// The price for each item of an order, from the order's total.
extern "C" __global__ void mean_price(const int* price, const int* quantity, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int count = quantity[i];
    int total = price[i] * count;
    out[i] = total / count;
}
