#include "../common.cuh"

KERNEL nbody(const float4* bodies, float4* pull) {
    __shared__ float4 tile[32];
    float4 me = bodies[thread()], sum = {};
    for (u32 start = 0; start < 64; start += 32) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (float4 other : tile) {
            float x = other.x - me.x, y = other.y - me.y, z = other.z - me.z, square = x * x + y * y + z * z + 0.01f;
            float potential = fabsf(other.w) / sqrtf(square), force = potential / square;
            sum.x += x * force, sum.y += y * force, sum.z += z * force, sum.w -= potential;
        }
        __syncthreads();
    }
    pull[thread()] = sum;
}
