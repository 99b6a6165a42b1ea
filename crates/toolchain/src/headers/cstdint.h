// <cstdint> for NVRTC. CUDA's own library declares these types too, so they must be its types.
#include <archsweep_base.h>
#include <cuda/std/cstdint>

#define ARCHSWEEP_ADOPT(name) using ::cuda::std::name##_t; using ::cuda::std::u##name##_t;
#define ARCHSWEEP_WIDTH(bits) \
    ARCHSWEEP_ADOPT(int##bits) ARCHSWEEP_ADOPT(int_least##bits) ARCHSWEEP_ADOPT(int_fast##bits)
#define ARCHSWEEP_INTEGERS \
    ARCHSWEEP_WIDTH(8) ARCHSWEEP_WIDTH(16) ARCHSWEEP_WIDTH(32) ARCHSWEEP_WIDTH(64) \
    ARCHSWEEP_ADOPT(intptr) ARCHSWEEP_ADOPT(intmax)
ARCHSWEEP_INTEGERS
namespace std { ARCHSWEEP_INTEGERS }

#ifndef INT32_MAX
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#endif
#ifndef SIZE_MAX
#define SIZE_MAX 18446744073709551615UL
#endif
#ifndef UINT64_C
#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value##LL
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value##U
#define UINT64_C(value) value##ULL
#endif
