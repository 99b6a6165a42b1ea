// The part of <sys/types.h> that kernels use, for NVRTC.
#include <archsweep_base.h>

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;
