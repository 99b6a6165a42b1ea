#include "../forms.cuh"

KERNEL carry_chains(u32* out) {
    TABLE(integers);
#define CHAIN(first, second, last, w) \
    ROW(w, "{ .reg .b64 l; .reg .b32 r; " first " " #w ", %1, %2; " second " %0, %3, %1; }", #w(a.w), #w(b.w), #w(c.w)) \
    ROW(w, "{ " first " %0, %1, %2; " second " %0, %0, %3; " last " %0, 0, 0; }", #w(a.w), #w(b.w), #w(c.w))
#define PRODUCT(type, w) \
    ROW(w, "{ mad.lo.cc" type " %0, %1, %2, %3; madc.hi" type " %0, %1, %2, %0; }", #w(a.w), #w(b.w), #w(c.w)) \
    ROW(w, "{ mad.hi.cc" type " %0, %1, %2, %3; madc.lo.cc" type " %0, %1, %3, %2; addc" type " %0, %0, 0; }", \
        #w(a.w), #w(b.w), #w(c.w))
#define FORMS(type, w) \
    CHAIN("add.cc" type, "addc.cc" type, "addc" type, w) CHAIN("sub.cc" type, "subc.cc" type, "subc" type, w) \
    PRODUCT(type, w)
    FORMS(".u32", r) FORMS(".s32", r) FORMS(".u64", l) FORMS(".s64", l)
}
