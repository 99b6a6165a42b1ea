#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL extern "C" __global__ void

constexpr u32 WARP = 0xFFFFFFFFu;

__device__ inline u32 thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline u32 scramble(u32 x) {
    x = (x ^ x >> 15) * 0x9E3779B1u;
    x = (x ^ x >> 13) * 0x2F6B4A35u;
    return x ^ x >> 16;
}
