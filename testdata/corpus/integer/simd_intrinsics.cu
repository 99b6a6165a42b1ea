#include "../forms.cuh"

KERNEL simd_intrinsics(u32* out) {
    TABLE(integers);
#define CALL(name) rows.put(name##2(a.r, b.r)), rows.put(name##4(a.r, b.r));
    CALL(__vadd) CALL(__vaddss) CALL(__vaddus) CALL(__vsub) CALL(__vsubss) CALL(__vsubus) CALL(__vabsdiffs)
    CALL(__vabsdiffu) CALL(__vavgs) CALL(__vavgu) CALL(__vhaddu) CALL(__vcmpeq) CALL(__vcmplts) CALL(__vsetgeu)
    CALL(__vmaxs) CALL(__vminu) CALL(__vsads) CALL(__vsadu)
    rows.put(__hadd(int(a.r), int(b.r))), rows.put(__urhadd(a.r, b.r)), rows.put(__vabsss4(a.r));
}
