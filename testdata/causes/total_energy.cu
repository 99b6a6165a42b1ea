// Adds up the energy of each of four kinds of particle.
extern "C" __global__ void total_energy(const double* energy, double* total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&total[i % 4], energy[i]);
}
