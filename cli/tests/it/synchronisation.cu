// Ways for threads to work together. A line that ends in a kernel's name is where it goes wrong.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(const int* in, int* work, int* out)
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
#define LANE (threadIdx.x % 32)
#define ALL 0xffffffffu

__device__ bool is_last(int* tickets) {
    __shared__ bool last;
    __syncthreads();
    if (threadIdx.x == 0) last = atomicAdd(tickets, 1) == gridDim.x - 1;
    __syncthreads();
    return last;
}

KERNEL(unacquired_sum) {
    work[1 + ME] = in[ME];
    __threadfence();
    if (is_last(work)) out[threadIdx.x] = work[1 + threadIdx.x]; // unacquired_sum
}

KERNEL(unreleased_sum) {
    volatile int* parts = work + 1;
    parts[ME] = in[ME];
    if (is_last(work)) out[threadIdx.x] = parts[threadIdx.x]; // unreleased_sum
}

KERNEL(unfenced_lock) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(work, 0, 1) != 0) {}
    __threadfence();
    *(volatile int*)out += 1; // unfenced_lock
    atomicExch(work, 0);
}

KERNEL(short_mask) {
    out[ME] = __shfl_sync(0xffff, in[ME], 0); // short_mask
}

KERNEL(wide_mask) {
    int value = in[ME];
    if (LANE < 16) value += __shfl_xor_sync(ALL, value, 1); // wide_mask
    out[ME] = value;
}

KERNEL(acquired_sum) {
    work[1 + ME] = in[ME];
    __threadfence();
    if (!is_last(work)) return;
    __threadfence();
    out[threadIdx.x] = work[1 + threadIdx.x];
    if (threadIdx.x == 0) *work = 0;
}

KERNEL(uncached_sum) {
    work[1 + ME] = in[ME];
    __threadfence();
    if (!is_last(work)) return;
    out[threadIdx.x] = __ldcg(work + 1 + threadIdx.x) + ((volatile int*)work)[65 + threadIdx.x];
    if (threadIdx.x == 0) *work = 0;
}

KERNEL(last_warp) {
    work[1 + ME] = in[ME];
    __threadfence();
    __syncwarp();
    int ticket = LANE == 0 ? atomicAdd(work, 1) : 0;
    if (__shfl_sync(ALL, ticket, 0) != gridDim.x * blockDim.x / 32 - 1) return;
    __threadfence();
    out[LANE] = work[1 + LANE];
}

KERNEL(grid_barrier) {
    work[1 + ME] = in[ME];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(work, 1);
        while (*(volatile int*)work < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    out[ME] = work[gridDim.x * blockDim.x - ME];
}

KERNEL(block_lock) {
    if (threadIdx.x == 0) {
        while (atomicCAS(work, 0, 1) != 0) {}
        __threadfence();
    }
    __syncthreads();
    out[threadIdx.x] += in[ME];
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(work, 0);
}

KERNEL(best_under_lock) {
    volatile int* best = out;
    if (LANE != 0 || in[ME] <= best[0]) return;
    while (atomicExch(work, 1) != 0) {}
    if (in[ME] > best[0]) best[0] = in[ME], best[1] = 2 * in[ME];
    __threadfence();
    atomicExch(work, 0);
}

KERNEL(chained_sum) {
    volatile int *ready = work, *sums = work + 64;
    if (threadIdx.x != 0) return;
    int sum = in[ME];
    if (blockIdx.x != 0) {
        while (!ready[blockIdx.x - 1]) {}
        sum += sums[blockIdx.x - 1];
    }
    sums[blockIdx.x] = out[blockIdx.x] = sum;
    __threadfence();
    ready[blockIdx.x] = 1;
}

KERNEL(warp_turns) {
    __shared__ volatile int turn, sum;
    if (threadIdx.x == 0) turn = sum = 0;
    __syncthreads();
    if (LANE == 0) {
        while (turn != threadIdx.x / 32) {}
        sum = 3 * sum + in[ME];
        turn = turn + 1;
    }
    __syncthreads();
    out[ME] = sum + turn;
}

KERNEL(aggregated_count) {
    if (in[ME] % 3 == 0) {
        unsigned active = __activemask();
        int leader = __ffs(active) - 1, first = 0;
        if (LANE == leader) first = atomicAdd(out, __popc(active));
        work[__shfl_sync(active, first, leader) + __popc(active & ((1u << LANE) - 1))] = ME;
    }
    if (in[ME] % 2 == 0) {
        auto group = cg::coalesced_threads();
        int first = group.thread_rank() == 0 ? atomicAdd(out + 1, group.size()) : 0;
        work[256 + group.shfl(first, 0) + group.thread_rank()] = ME;
    }
}

KERNEL(tiles_apart) {
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int value = in[ME];
    if (threadIdx.x / 8 % 3 == 1)
        for (int step = 4; step; step /= 2) value += tile.shfl_xor(value, step);
    out[ME] = value;
}

KERNEL(ragged_end) {
    if (ME >= 200) {
        out[ME] = -1;
        return;
    }
    out[ME] = __ballot_sync(ALL, in[ME] % 2);
}

KERNEL(two_barriers) {
    __shared__ int tile[64];
    if (LANE < 8) {
        tile[threadIdx.x] = in[ME];
        __syncthreads();
        out[ME] = tile[63 - threadIdx.x];
    } else {
        tile[threadIdx.x] = 5;
        __syncthreads();
        atomicAdd(out + ME, tile[threadIdx.x ^ 8]);
    }
}

KERNEL(many_registers) {
    int held[96];
#pragma unroll
    for (int at = 0; at < 96; at++) held[at] = ((const volatile int*)in)[at];
#pragma unroll
    for (int at = 0; at < 96; at++) ((volatile int*)work)[ME] = held[95 - at];
    if (ME == 0) *out = 1;
}

KERNEL(two_kinds_of_shared) {
    __shared__ volatile int fixed[8192];
    fixed[threadIdx.x] = in[ME];
    out[ME] = fixed[threadIdx.x];
}
