#include "../common.cuh"

KERNEL cache_hints(const u32* __restrict__ in, u32* out) {
    const u32* from = in + thread();
    u32 *to = out + thread() * 6, acquired;
    __stcg(to, __ldg(from) + 1);
    __stcs(to + 1, __ldca(from + 1) + __ldcg(from + 2));
    __stwt(to + 2, __ldcs(from + 3) + __ldcv(from + 4));
    *static_cast<volatile u32*>(to + 3) = *static_cast<const volatile u32*>(from + 5);
    asm volatile("prefetch.L2 [%1]; ld.acquire.gpu.u32 %0, [%1];" : "=r"(acquired) : "l"(from + 6) : "memory");
    asm volatile("fence.acq_rel.sys; st.release.cta.u32 [%0], %1;" : : "l"(to + 4), "r"(acquired) : "memory");
    asm("ldu.u32 %0, [%1];" : "=r"(to[5]) : "l"(in));
}
