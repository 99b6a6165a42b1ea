/* nvcc reads this before each source. It leaves a line in the object's .comment section, which is
   never loaded, to say which compilers really made the object. */
#if !defined(__CUDA_ARCH__) && !defined(ARCHSWEEP_TEXT)
#define ARCHSWEEP_TEXT(x) #x
#define ARCHSWEEP_VERSION(a, b, c) ARCHSWEEP_TEXT(a) "." ARCHSWEEP_TEXT(b) "." ARCHSWEEP_TEXT(c)
#if defined(__NVCOMPILER) || defined(__INTEL_COMPILER) || defined(__INTEL_LLVM_COMPILER) || \
    defined(__ARM_LINUX_COMPILER__) || !defined(__GNUC__)
#define ARCHSWEEP_HOST "other"
#elif defined(__clang__)
#define ARCHSWEEP_HOST ARCHSWEEP_VERSION(__clang_major__, __clang_minor__, __clang_patchlevel__)
#else
#define ARCHSWEEP_HOST ARCHSWEEP_VERSION(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__)
#endif
__asm__(".ident \"archsweep "
        ARCHSWEEP_VERSION(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__, __CUDACC_VER_BUILD__)
        " " ARCHSWEEP_HOST "\"");
#endif
