// Moves each particle and steps its tag back.
extern "C" __global__ void tagged_drift(float dt, const float* place, const float* speed,
                                        const unsigned long long* tags, float* moved, unsigned long long* tag)
                                        {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    moved[i] = place[i] + dt * speed[i];
    unsigned long long salt = tags[2 * i + 1];
    tag[i] = tags[2 * i] - ((salt << 27) + (salt >> 37));
}
