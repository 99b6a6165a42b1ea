// The steps that each point takes to leave the Mandelbrot set's disc.
extern "C" __global__ void escape_time(const float* re, const float* im, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 0.0f, y = 0.0f;
    int steps = 0;
    for (; steps < 300 && x * x + y * y < 4.0f; ++steps) {
        float next = x * x - y * y + re[i];
        y = 2.0f * x * y + im[i];
        x = next;
    }
    out[i] = steps;
}
