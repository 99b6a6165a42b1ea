// A table of results: a row for each form of an instruction, and a column for each of 2048 threads.
// The first 1024 threads get every pair of 32 edge values as `a` and `b`. The rest get scrambled ones.
#pragma once
#include "common.cuh"

constexpr u32 COLUMNS = 2048, EDGE_COLUMNS = 1024;

// A result that is wider than `Element` takes several rows, low part first.
template <class Element> struct Rows {
    Element* next;
    __device__ explicit Rows(Element* out) : next(out + thread()) {}
    template <class Value> __device__ void put(Value value) {
        *next = Element(value);
        next += COLUMNS;
        if constexpr (sizeof(Value) > sizeof(Element)) {
            *next = Element(u64(value) >> 8 * sizeof(Element));
            next += COLUMNS;
        }
    }
};

// One operand in each width, named by the letters of inline PTX.
struct Operand { u16 h; u32 r; u64 l; };
typedef u16 Register_h;
typedef u32 Register_r;
typedef u64 Register_l;

__device__ inline u32 edge_number(u32 operand) {
    u32 first = thread() % 32, second = thread() / 32;
    return (operand == 0 ? first : operand == 1 ? second : first * 5 + second * 3 + operand) % 32;
}

__device__ inline u64 noise(u32 operand) {
    u32 high = scramble(thread() * 16 + operand);
    return u64(high) << 32 | scramble(high + 1);
}

template <int Width> __device__ u64 integer(u32 operand) {
    constexpr u64 SIGN = 1ull << (Width - 1);
    static const u64 edges[32] = {
        0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFF,
        0x800000, 1ull << Width / 2, 0x5555555555555555, SIGN - 1, SIGN, SIGN + 1, ~128ull, ~127ull, ~1ull, ~0ull};
    if (thread() < EDGE_COLUMNS) return edges[edge_number(operand)];
    u64 bits = noise(operand);
    return thread() % 2 ? bits : u64(i64(bits) >> (bits & 63));
}

template <int ExponentBits, int FractionBits> __device__ u64 real(u32 operand) {
    constexpr u64 UNIT = 1ull << FractionBits, TOP = (1 << ExponentBits) - 1, BIAS = TOP / 2, ONE = BIAS * UNIT;
    constexpr u64 SIGN = UNIT << ExponentBits, INFINITE = TOP * UNIT;
    static const u64 edges[32] = {
#define BOTH_SIGNS(bits) (bits), (bits) + SIGN
        BOTH_SIGNS(0), BOTH_SIGNS(1), BOTH_SIGNS(UNIT - 1), BOTH_SIGNS(UNIT), BOTH_SIGNS(UNIT + 1),
        BOTH_SIGNS(ONE - (FractionBits + 1) * UNIT), BOTH_SIGNS(ONE - UNIT), BOTH_SIGNS(ONE - 1), BOTH_SIGNS(ONE),
        BOTH_SIGNS(ONE + 1), BOTH_SIGNS(ONE + UNIT / 2), BOTH_SIGNS(ONE + UNIT + UNIT / 4),
        BOTH_SIGNS(ONE + FractionBits * UNIT - 1), BOTH_SIGNS(INFINITE - 1), BOTH_SIGNS(INFINITE),
        INFINITE + UNIT / 2, INFINITE + 1};
    if (thread() < EDGE_COLUMNS) return edges[edge_number(operand)];
    u64 bits = noise(operand);
    u32 draw = scramble(u32(bits)), band = thread() / 256 % 4;
    // Bands of exponents: of a float's whole range, of like size, of integers, and of underflow.
    u64 exponent = band == 0 ? BIAS + TOP * 16 - 155 + draw % 290
        : band == 1 ? BIAS - 2 + draw % 5
        : band == 2 ? BIAS + TOP * 16 - 26 + draw % 92
        : operand == 1 ? BIAS - 2 + draw % 4 : draw % 3;
    // Trailing zeros make ties.
    u32 zeros = draw >> 31 ? (draw >> 16) % FractionBits : 0;
    return (bits & SIGN) + exponent % TOP * UNIT + (bits % UNIT >> zeros << zeros);
}

__device__ inline Operand integers(u32 n) { return {u16(integer<16>(n)), u32(integer<32>(n)), integer<64>(n)}; }

// f16, f32 and f64.
__device__ inline Operand floats(u32 n) { return {u16(real<5, 10>(n)), u32(real<8, 23>(n)), real<11, 52>(n)}; }

// One value of 16 bits, and a pair of them.
template <int ExponentBits> __device__ Operand narrow(u32 n) {
    u32 low = real<ExponentBits, 15 - ExponentBits>(n), high = real<ExponentBits, 15 - ExponentBits>(n + 1);
    return {u16(low), high << 16 | low, 0};
}
__device__ inline Operand halves(u32 n) { return narrow<5>(n); }
__device__ inline Operand bfloats(u32 n) { return narrow<8>(n); }

#define TABLE(source) \
    Rows rows(out);   \
    [[maybe_unused]] Operand a = source(0), b = source(1), c = source(2)

#define ROW(d, code, ...)                         \
    {                                             \
        Register_##d result;                      \
        asm(code : "=" #d(result) : __VA_ARGS__); \
        rows.put(result);                         \
    }
#define OP1(op, d, x) ROW(d, op " %0, %1;", #x(a.x))
#define OP2(op, d, x, y) ROW(d, op " %0, %1, %2;", #x(a.x), #y(b.y))
#define OP3(op, d, x, y, z) ROW(d, op " %0, %1, %2, %3;", #x(a.x), #y(b.y), #z(c.z))
#define UNARY(op, w) OP1(op, w, w)
#define BINARY(op, w) OP2(op, w, w, w)
#define TERNARY(op, w) OP3(op, w, w, w, w)
#define TEST(op, w) ROW(r, "{ .reg .pred p; " op " p, %1, %2; selp.u32 %0, 1, 0, p; }", #w(a.w), #w(b.w))

#define EACH_ROUNDING(DO) DO(".rn") DO(".rz") DO(".rm") DO(".rp")
#define EACH_INTEGER_ROUNDING(DO) DO(".rni") DO(".rzi") DO(".rmi") DO(".rpi")
#define EACH_INTEGER(DO) DO(".u16", h) DO(".s16", h) DO(".u32", r) DO(".s32", r) DO(".u64", l) DO(".s64", l)
#define EACH_WIDTH(DO) DO(".b16", h) DO(".b32", r) DO(".b64", l)
#define EACH_ORDER(DO) DO(".eq") DO(".ne") DO(".lt") DO(".le") DO(".gt") DO(".ge")
#define EACH_FLOAT_ORDER(DO) \
    EACH_ORDER(DO) DO(".equ") DO(".neu") DO(".ltu") DO(".leu") DO(".gtu") DO(".geu") DO(".num") DO(".nan")
