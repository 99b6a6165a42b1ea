// The kernels of app.cu. A comment marks each line that a finding must name.

__constant__ float weight;

struct Table {
    const int* columns[3];
    int* out;
};

// Its multiply and add may be fused, so builds differ in the last bit.
__global__ void relax(int n, const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] * weight + in[(i + 1) % n];
}

// Makes integers of the last bits, so that rounding changes all that comes after.
__global__ void quantise(int n, const float* in, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 3 * n) out[i] = (__float_as_int(in[i % n]) >> (i / n)) % 2001 - 1000;
}

// The source is right. Some releases of ptxas lose the minus sign.
__global__ void pick(int n, const Table* table) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int a = table->columns[0][i], b = table->columns[1][i], c = table->columns[2][i];
    table->out[i] = max(max(a, -b), c);  // miscompile
}

__global__ void mirror(const float* in, float* out) {
    __shared__ float tile[128];
    tile[threadIdx.x] = in[blockIdx.x * 128 + threadIdx.x];  // race
    out[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x];  // race
}

__global__ void shift(int n, const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i + 1] = in[i];  // out_of_bounds
}

__global__ void total(int n, const float* in, float* sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(sum, in[i]);
}

// Leaves every other element unwritten.
__global__ void thin(int n, const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && i % 2 == 0) out[i] = in[i];
}

__global__ void count(int* counter) { atomicAdd(counter, 1); }
