#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "../common.cuh"

KERNEL cub_warp_collectives(const double* in, double* out) {
    using Scan = cub::WarpScan<double, 16>;
    using Reduce = cub::WarpReduce<double>;
    __shared__ Scan::TempStorage scan[4];
    __shared__ Reduce::TempStorage whole[2], segments[2];
    u32 t = threadIdx.x;
    double x = in[thread()], *to = out + thread() * 3;
    bool head = t % 32 == 0 || x > 0.6;
    Scan(scan[t / 16]).InclusiveSum(x, to[0]);
    double sum = Reduce(whole[t / 32]).Sum(x), part = Reduce(segments[t / 32]).HeadSegmentedSum(x, head);
    to[1] = t % 32 == 0 ? sum : 0;
    to[2] = head ? part : 0;
}
