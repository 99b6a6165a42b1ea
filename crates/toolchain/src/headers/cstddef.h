// <cstddef> for NVRTC.
#include <archsweep_base.h>
#include <cuda/std/cstddef>

// CUDA's own is not a constant expression.
#undef offsetof
#define offsetof(type, member) ((::size_t)__INTADDR__(&(((type*)0)->member)))

namespace cuda { namespace std {} }
namespace std { using namespace ::cuda::std; }
