// Reads the word that follows each record's one-byte tag.
extern "C" __global__ void packed_word(const unsigned char* records, unsigned* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = *reinterpret_cast<const unsigned*>(records + 5 * i + 1);
}
