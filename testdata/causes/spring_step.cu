// Adds the force of a spring, from spring_force.cu, to a load.
extern __device__ double spring_force(double stiffness, double stretch);

extern "C" __global__ void spring_step(double stiffness, const double* stretch, const double* load,
                                       double* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = load[i] + spring_force(stiffness, stretch[i]);
}
