// What any standard header brings with it.
#ifndef NULL
#define NULL 0
#endif

namespace std {
using ::ptrdiff_t;
using ::size_t;
}
