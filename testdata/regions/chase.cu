struct Raw { const int* far; int scale; };

// `head` holds the address of memory that no parameter names. `low` and `high` share one region.
__global__ void chase(const int* const* head, Raw raw, const int* low, int* high) {
  const int at = threadIdx.x;
  high[at] = (*head)[at] * raw.scale + raw.far[at] + low[at] + SIDE;
}
