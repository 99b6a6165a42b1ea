#include "../forms.cuh"

KERNEL video(u32* out) {
    TABLE(integers);
#define VIDEO(code) ROW(r, code ";", "r"(a.r), "r"(b.r), "r"(c.r))
    VIDEO("vadd.s32.u32.s32.sat %0, %1, %2") VIDEO("vadd.u32.u32.u32.add %0, %1.b1, %2.h1, %3")
    VIDEO("vsub.s32.s32.s32 %0, %1.h0, %2.b3") VIDEO("vabsdiff.u32.u32.u32.add %0, %1, %2, %3")
    VIDEO("vmin.s32.s32.s32.max %0, %1, %2, %3") VIDEO("vmax.u32.u32.u32.min %0, %1.b2, %2.b0, %3")
    VIDEO("vshl.u32.u32.u32.wrap.add %0, %1, %2, %3") VIDEO("vshr.u32.u32.u32.clamp.add %0, %1, %2, %3")
    VIDEO("vset.s32.u32.lt %0, %1, %2") VIDEO("vadd4.u32.u32.u32.sat %0, %1, %2, %3")
    VIDEO("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3") VIDEO("vavrg2.s32.s32.s32 %0, %1, %2, %3")
}
