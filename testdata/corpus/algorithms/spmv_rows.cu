#include "../common.cuh"

// Rows have from 0 to 16 entries.
KERNEL spmv_rows(const u8* columns, const double* entries, const double* x, double* y) {
    double sum = 0;
    for (u32 k = thread() * 16, end = k + scramble(thread()) % 17; k < end; k++) sum += entries[k] * x[columns[k]];
    y[thread()] = sum;
}
