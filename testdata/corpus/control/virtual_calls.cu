#include "../common.cuh"

struct Shape {
    float size;
    __device__ explicit Shape(float size) : size(size) {}
    __device__ virtual float area() const { return size; }
};

struct Square : Shape {
    using Shape::Shape;
    __device__ float area() const override { return size * size; }
};

struct Frame : Square {
    using Square::Square;
    __device__ float area() const override { return fmaf(size, -0.25f, Square::area()); }
};

__device__ __noinline__ float measure(const Shape& shape) { return shape.area(); }

KERNEL virtual_calls(const float* in, float* out) {
    u32 t = threadIdx.x;
    Shape line(in[t]);
    Square square(in[t]);
    Frame frame(in[t]);
    const Shape* shapes[3] = {&line, &square, &frame};
    out[t] = measure(*shapes[t % 3]);
}
