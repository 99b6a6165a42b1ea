#include "../common.cuh"

KERNEL hash_wide(const u64* in, u64* out) {
    u64 state = 0x243F6A8885A308D3;
    for (u32 i = 0; i < 8; i++) {
        u64 word = in[thread() * 8 + i], turn = word % 63 + 1;
        state = __umul64hi(state ^ word, 0x9E3779B97F4A7C15) ^ state * word;
        state = state << turn | state >> (64 - turn);
    }
    out[thread()] = state;
}
