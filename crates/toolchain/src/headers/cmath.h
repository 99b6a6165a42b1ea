// <cmath> for NVRTC, which has the functions but neither `std` nor the constants.
#include <archsweep_base.h>

// As local constants these get the bits that nvcc gives them, and take no room in the image.
__device__ __forceinline__ constexpr float archsweep_infinity() {
    constexpr float value = 1.0f / 0.0f;
    return value;
}
__device__ __forceinline__ constexpr float archsweep_nan() {
    constexpr float value = -(0.0f / 0.0f);
    return value;
}
#ifndef INFINITY
#define INFINITY (archsweep_infinity())
#endif
#ifndef NAN
#define NAN (archsweep_nan())
#endif
#ifndef HUGE_VALF
#define HUGE_VALF (archsweep_infinity())
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)archsweep_infinity())
#endif
#ifndef M_PI
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif

// C++ computes in double unless every argument is a float.
template <class A, class B> struct archsweep_promoted { typedef double type; };
template <> struct archsweep_promoted<float, float> { typedef float type; };

#define ARCHSWEEP_MATH(name) using ::name; using ::name##f;
#define ARCHSWEEP_UNARY(name) ARCHSWEEP_MATH(name) \
    template <class T, class = decltype(T() % 1)> \
    __device__ __forceinline__ double name(T a) { return ::name((double)a); }
#define ARCHSWEEP_BINARY(name) using ::name##f; \
    template <class A, class B, class = decltype((double)A() + (double)B()), \
              class T = typename archsweep_promoted<A, B>::type> \
    __device__ __forceinline__ T name(A a, B b) { return ::name((T)a, (T)b); }

namespace std {
ARCHSWEEP_UNARY(acos) ARCHSWEEP_UNARY(acosh) ARCHSWEEP_UNARY(asin) ARCHSWEEP_UNARY(asinh)
ARCHSWEEP_UNARY(atan) ARCHSWEEP_UNARY(atanh) ARCHSWEEP_UNARY(cbrt) ARCHSWEEP_UNARY(ceil)
ARCHSWEEP_UNARY(cos) ARCHSWEEP_UNARY(cosh) ARCHSWEEP_UNARY(erf) ARCHSWEEP_UNARY(erfc)
ARCHSWEEP_UNARY(exp) ARCHSWEEP_UNARY(exp2) ARCHSWEEP_UNARY(expm1) ARCHSWEEP_UNARY(fabs)
ARCHSWEEP_UNARY(floor) ARCHSWEEP_UNARY(lgamma) ARCHSWEEP_UNARY(log) ARCHSWEEP_UNARY(log10)
ARCHSWEEP_UNARY(log1p) ARCHSWEEP_UNARY(log2) ARCHSWEEP_UNARY(logb) ARCHSWEEP_UNARY(nearbyint)
ARCHSWEEP_UNARY(rint) ARCHSWEEP_UNARY(round) ARCHSWEEP_UNARY(sin) ARCHSWEEP_UNARY(sinh)
ARCHSWEEP_UNARY(sqrt) ARCHSWEEP_UNARY(tan) ARCHSWEEP_UNARY(tanh) ARCHSWEEP_UNARY(tgamma)
ARCHSWEEP_UNARY(trunc)
ARCHSWEEP_BINARY(atan2) ARCHSWEEP_BINARY(copysign) ARCHSWEEP_BINARY(fdim) ARCHSWEEP_BINARY(fmax)
ARCHSWEEP_BINARY(fmin) ARCHSWEEP_BINARY(fmod) ARCHSWEEP_BINARY(hypot) ARCHSWEEP_BINARY(nextafter)
ARCHSWEEP_BINARY(pow) ARCHSWEEP_BINARY(remainder)
ARCHSWEEP_MATH(fma) ARCHSWEEP_MATH(frexp) ARCHSWEEP_MATH(ilogb) ARCHSWEEP_MATH(ldexp)
ARCHSWEEP_MATH(llrint) ARCHSWEEP_MATH(llround) ARCHSWEEP_MATH(lrint) ARCHSWEEP_MATH(lround)
ARCHSWEEP_MATH(modf) ARCHSWEEP_MATH(nan) ARCHSWEEP_MATH(remquo) ARCHSWEEP_MATH(scalbln)
ARCHSWEEP_MATH(scalbn)
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;
}
