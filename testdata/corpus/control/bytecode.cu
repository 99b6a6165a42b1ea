#include "../common.cuh"

// A switch, and a loop with two ways in.
KERNEL bytecode(const u8* code, u32* out) {
    u32 at = thread(), x = at, y = 1, fuel = 40;
    if (at % 2) goto inside;
    while (--fuel) {
        switch (code[at % 512] % 11) {
        case 0: x += y; break;
        case 1: y ^= x; [[fallthrough]];
        case 2: x *= 5; break;
        case 3: at += x % 9; continue;
        case 4: y = __brev(y); break;
        case 5: if (x % 13 == 0) goto done; break;
        case 6: x = x / (y | 1) + y; break;
        case 7: y -= at; break;
        case 9: x = ~x; break;
        default: y++;
        }
    inside:
        at++;
    }
done:
    out[thread()] = x ^ y ^ fuel;
}
