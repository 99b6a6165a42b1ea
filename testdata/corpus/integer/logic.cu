#include "../forms.cuh"

KERNEL logic(u32* out) {
    TABLE(integers);
#define FORMS(type, w) \
    BINARY("and" type, w) BINARY("or" type, w) BINARY("xor" type, w) UNARY("not" type, w) UNARY("cnot" type, w)
    EACH_WIDTH(FORMS)
#define LOOKUP(table) ROW(r, "lop3.b32 %0, %1, %2, %3, " #table ";", "r"(a.r), "r"(b.r), "r"(c.r))
    LOOKUP(0x00) LOOKUP(0x01) LOOKUP(0x02) LOOKUP(0x04) LOOKUP(0x08) LOOKUP(0x10) LOOKUP(0x20) LOOKUP(0x40)
    LOOKUP(0x80) LOOKUP(0x96) LOOKUP(0xCA) LOOKUP(0xE8) LOOKUP(0xFF)
#define PREDICATES(code) \
    ROW(r, "{ .reg .pred p, q; setp.lt.s32 p, %1, 0; setp.gt.u32 q, %2, 99; " code "; selp.u32 %0, 1, 0, p; }", \
        "r"(a.r), "r"(b.r))
    PREDICATES("and.pred p, p, q") PREDICATES("or.pred p, p, q") PREDICATES("xor.pred p, p, q")
    PREDICATES("not.pred p, q") PREDICATES("@!p mov.pred p, q") PREDICATES("@q mov.pred p, 0")
}
