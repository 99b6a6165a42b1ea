// The second translation unit of spring_step.
__device__ double spring_force(double stiffness, double stretch) { return -stiffness * stretch; }
