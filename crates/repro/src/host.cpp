// Launches one kernel through the driver API, and compares what it wrote. case.h describes the launch.
//
//   host arch | gpu
//   host run OUT JIT_LEVEL JIT_REGISTERS LINK KERNEL [SYMBOL...] IMAGE...
//   host compare ACTUAL (BASIS | --expected)
//
// Exits with 1 when it sees the problem that case.h names, 0 when it does not, 2 when it cannot tell.

#include <cuda.h>
#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

using Bytes = std::string;
enum Sign { DIFFERENCE, VARIATION, OVERRUN, UNWRITTEN, BUILD_FAILURE, LAUNCH_FAILURE, FAULT, TIMEOUT, HAZARD };
enum Kind { UNSIGNED, SIGNED, F16, BF16, F32, F64 };
enum Start { FROM_FILE, FILLED, POISONED };

struct Buffer {
    const char* name;
    const char* file;  // under inputs/, expected/ and actual/
    Kind kind;
    size_t size, count;
    Start start;
    uint64_t fill;
    bool compared;
    long double ulp, abs, rel;  // within any one is within; negative where there is no such bound
    uint64_t address;           // 0 for anywhere
    size_t bytes() const { return size * count; }
};

struct Pointer { size_t offset, buffer; };
struct Parameter {
    std::vector<unsigned char> bytes;
    std::vector<Pointer> pointers;  // where the buffers' addresses are added
};

enum Storage { LINEAR, PITCHED, ARRAY, LAYERED, CUBE };
struct Texture {
    uint64_t handle;
    size_t buffer, offset;
    Storage storage;
    size_t size[3], row_bytes, texel_bytes;
    unsigned format, channels;
    bool is_surface;
    unsigned address_modes[3], filter, flags, border[4];
};

#include "case.h"

// Distinct results that are kept of one buffer.
const size_t KEPT = 8;
const unsigned char POISON[] = {0xC1, 0x40, 0x7A, 0xBF, 0x43, 0xF9, 0x3E, 0xC4, 0x5A, 0xA5, 0x17, 0xE8, 0x6D};

[[noreturn]] void give_up(const std::string& why) {
    printf("%s\n", why.c_str());
    exit(2);
}

// The driver is opened when it is needed, since not every toolkit has a library to link against.
void* driver_function(const char* name) {
    static void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) give_up("there is no NVIDIA driver");
    void* function = dlsym(driver, name);
    if (!function) give_up(std::string("the driver lacks ") + name);
    return function;
}
#define TEXT(name) #name
#define CU(name) ((decltype(&name))driver_function(TEXT(name)))

bool is_sought(Sign sign) {
    return sign == SIGN || (SIGN == HAZARD && sign != BUILD_FAILURE && sign != LAUNCH_FAILURE && sign != UNWRITTEN);
}

bool saw_other_trouble = false;

void report(Sign sign, const std::string& what) {
    printf("%s\n", what.c_str());
    if (is_sought(sign)) exit(1);
    saw_other_trouble = true;
}

std::string failed(const char* what, CUresult result) {
    const char* name = nullptr;
    CU(cuGetErrorName)(result, &name);
    return std::string(what) + " failed: " + (name ? name : std::to_string(result));
}

void check(const char* what, CUresult result) {
    if (result != CUDA_SUCCESS) give_up(failed(what, result));
}
#define CHECK(call) check(#call, call)

// For the calls whose failure can be the very problem.
void watch(Sign sign, const char* what, CUresult result) {
    if (result == CUDA_SUCCESS) return;
    report(sign, failed(what, result));
    exit(2);
}

Bytes read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) give_up("cannot read " + path);
    return Bytes(std::istreambuf_iterator<char>(file), {});
}

// The elements are the end of a .npy file.
Bytes read_array(const std::string& path, const Buffer& buffer) {
    Bytes all = read_file(path);
    if (all.size() < buffer.bytes()) give_up(path + " is too short");
    return all.substr(all.size() - buffer.bytes());
}

std::string result_path(const std::string& folder, const Buffer& buffer, size_t number) {
    return folder + "/" + buffer.file + "." + std::to_string(number) + ".raw";
}

// ---- Comparing ----

struct Number {
    long double value;  // holds every 64-bit integer
    long double rank;   // neighbouring values of the type differ by one
    uint64_t bits;
};

Number number(const Buffer& buffer, const Bytes& array, size_t index) {
    uint64_t bits = 0;
    memcpy(&bits, &array[index * buffer.size], buffer.size);
    const uint64_t sign = 1ull << (buffer.size * 8 - 1), magnitude = bits & ~sign;
    if (buffer.kind == UNSIGNED || buffer.kind == SIGNED) {
        long double value = bits;
        if (buffer.kind == SIGNED && (bits & sign)) value -= 2.0L * sign;
        return {value, value, bits};
    }
    const int fraction_bits = buffer.kind == F16 ? 10 : buffer.kind == BF16 ? 7 : buffer.kind == F32 ? 23 : 52;
    const uint64_t one = 1ull << fraction_bits, fraction = magnitude % one;
    const int exponent = magnitude / one, top = (sign - 1) / one;
    long double value = exponent == top ? (fraction ? NAN : INFINITY)
        : ldexpl(exponent ? one + fraction : fraction, std::max(exponent, 1) - top / 2 - fraction_bits);
    const long double side = bits & sign ? -1 : 1;
    return {side * value, side * magnitude, bits};
}

bool agree(const Buffer& buffer, Number a, Number b) {
    if (a.bits == b.bits || (std::isnan(a.value) && std::isnan(b.value))) return true;
    if (!std::isfinite(a.value) || !std::isfinite(b.value)) return false;
    const long double distance = fabsl(a.value - b.value);
    const long double size = HAS_RIGHT_ANSWER ? fabsl(b.value) : std::max(fabsl(a.value), fabsl(b.value));
    return fabsl(a.rank - b.rank) <= buffer.ulp || distance <= buffer.abs ||
           (buffer.rel >= 0 && distance <= buffer.rel * size);
}

// Whether two sets of noisy results lie further apart than either is wide.
bool lie_apart(const Buffer& buffer, const std::vector<Bytes>& a, const std::vector<Bytes>& b, size_t index) {
    long double gap = INFINITY, width = 0;
    auto distance = [&](const Bytes& x, const Bytes& y) {
        return fabsl(number(buffer, x, index).value - number(buffer, y, index).value);
    };
    for (const Bytes& x : a) {
        for (const Bytes& y : b) {
            if (agree(buffer, number(buffer, x, index), number(buffer, y, index))) return false;
            gap = std::min(gap, distance(x, y));
        }
    }
    for (auto* set : {&a, &b})
        for (const Bytes& x : *set)
            for (const Bytes& y : *set) width = std::max(width, distance(x, y));
    return width == 0 || gap > width;
}

// Prints how the results differ from the basis, and says whether they do.
bool differ(const Buffer& buffer, const std::vector<Bytes>& results, const std::vector<Bytes>& basis, bool noisy) {
    const int digits = buffer.kind == F64 ? 17 : buffer.kind > SIGNED ? 9 : 20;
    size_t differing = 0;
    for (size_t index = 0; index < buffer.count; index++) {
        if (noisy && !lie_apart(buffer, results, basis, index)) continue;
        const Number wanted = number(buffer, basis[0], index);
        for (const Bytes& result : results) {
            const Number got = number(buffer, result, index);
            if (agree(buffer, got, wanted)) continue;
            if (differing++ < 5)
                printf("  %s[%zu] is %.*Lg, against %.*Lg\n", buffer.name, index, digits, got.value, digits, wanted.value);
            break;
        }
    }
    printf("%s: %zu of %zu elements differ\n", buffer.name, differing, buffer.count);
    return differing > 0;
}

std::vector<Bytes> read_results(const std::string& folder, const Buffer& buffer) {
    if (folder == "--expected") return {read_array(std::string("expected/") + buffer.file + ".npy", buffer)};
    std::vector<Bytes> results;
    do results.push_back(read_array(result_path(folder, buffer, results.size()), buffer));
    while (access(result_path(folder, buffer, results.size()).c_str(), F_OK) == 0);
    return results;
}

int compare(const std::string& actual, const std::string& basis) {
    bool any = false;
    for (const Buffer& buffer : BUFFERS)
        if (buffer.compared) any |= differ(buffer, read_results(actual, buffer), read_results(basis, buffer), NOISY);
    return any;
}

// ---- Loading ----

int attribute(CUdevice_attribute which) {
    int value;
    CHECK(CU(cuDeviceGetAttribute)(&value, which, 0));
    return value;
}

// A name without the parts that change with the compiler and the file's path.
std::string portable(std::string name) {
    size_t length;
    int start = 0;
    if (sscanf(name.c_str(), "__nv_static_%zu_%n", &length, &start) == 1 && start + length < name.size())
        name.erase(0, start + length + 1);
    if (char* text = name.compare(0, 2, "_Z") ? nullptr : abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
        name = text;
        free(text);
    }
    const size_t unit = name.find("_INTERNAL_"), end = name.find("::", unit);
    return end == std::string::npos ? name : name.erase(unit, end + 2 - unit);
}

// Calls `look_up` with the recorded name, then with each word of the images that means the same.
template <typename LookUp>
void find(const std::string& name, const std::vector<Bytes>& images, LookUp look_up) {
    if (look_up(name.c_str()) == CUDA_SUCCESS) return;
    const std::string wanted = portable(name);
    for (const Bytes& image : images) {
        std::string word;
        for (unsigned char letter : image) {
            if (isalnum(letter) || letter == '_' || letter == '$') {
                word += letter;
            } else if (!word.empty()) {
                if (portable(word) == wanted && look_up(word.c_str()) == CUDA_SUCCESS) return;
                word.clear();
            }
        }
    }
    give_up("the compiled code has no " + wanted);
}

CUmodule load(const std::vector<Bytes>& images, long level, long registers, bool link) {
    static char log[8192];
    std::vector<CUjit_option> keys = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::vector<void*> values = {log, (void*)sizeof log};
    if (level >= 0) keys.push_back(CU_JIT_OPTIMIZATION_LEVEL), values.push_back((void*)level);
    if (registers >= 0) keys.push_back(CU_JIT_MAX_REGISTERS), values.push_back((void*)registers);
    auto loaded = [](CUresult result) {
        if (result != CUDA_SUCCESS) printf("%s\n", log);
        const bool cannot_exist = result == CUDA_ERROR_NO_BINARY_FOR_GPU || (int)result == 222;
        if (cannot_exist) give_up(failed("this GPU or driver cannot run the code: loading", result));
        watch(SIGN == BUILD_FAILURE ? BUILD_FAILURE : LAUNCH_FAILURE, "loading", result);
    };
    CUmodule module;
    if (!link) {
        loaded(CU(cuModuleLoadDataEx)(&module, images[0].c_str(), keys.size(), keys.data(), values.data()));
        return module;
    }
    CUlinkState linker;
    CHECK(CU(cuLinkCreate)(keys.size(), keys.data(), values.data(), &linker));
    for (const Bytes& ptx : images)
        loaded(CU(cuLinkAddData)(linker, CU_JIT_INPUT_PTX, (void*)ptx.c_str(), ptx.size() + 1, "unit", 0, nullptr, nullptr));
    void* cubin;
    size_t size;
    loaded(CU(cuLinkComplete)(linker, &cubin, &size));
    loaded(CU(cuModuleLoadData)(&module, cubin));
    CHECK(CU(cuLinkDestroy)(linker));
    return module;
}

// ---- Running ----

// Leaves a pattern in every multiprocessor's shared memory, so that reading it unwritten shows.
void fill_shared(unsigned char pattern) {
    static const char PTX[] = R"(.version 6.0
        .target sm_30
        .address_size 64
        .extern .shared .align 4 .b8 memory[];
        .visible .entry fill(.param .u32 word, .param .u32 bytes) {
            .reg .pred %more;
            .reg .u32 %word, %at, %end;
            ld.param.u32 %word, [word];
            ld.param.u32 %end, [bytes];
            mov.u32 %at, memory;
            add.u32 %end, %end, %at;
        next:
            st.volatile.shared.u32 [%at], %word;
            add.u32 %at, %at, 4;
            setp.lt.u32 %more, %at, %end;
            @%more bra next;
        })";
    static CUfunction fill;
    int bytes = std::max(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), 48 << 10);
    if (!fill) {
        CUmodule module;
        CHECK(CU(cuModuleLoadData)(&module, PTX));
        CHECK(CU(cuModuleGetFunction)(&fill, module, "fill"));
        if (bytes > 48 << 10) CHECK(CU(cuFuncSetAttribute)(fill, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes));
    }
    unsigned word = pattern * 0x01010101u;
    void* parameters[] = {&word, &bytes};
    const int blocks = 4 * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CHECK(CU(cuLaunchKernel)(fill, blocks, 1, 1, 1, 1, 1, bytes, nullptr, parameters, nullptr));
    CHECK(CU(cuCtxSynchronize)());
}

Bytes download(CUdeviceptr address, size_t size) {
    Bytes bytes(size, 0);
    if (size) CHECK(CU(cuMemcpyDtoH)(&bytes[0], address, size));
    return bytes;
}

void upload(const Buffer& buffer, CUdeviceptr address, unsigned char poison) {
    Bytes bytes(buffer.bytes(), poison);
    if (buffer.start == FROM_FILE) bytes = read_array(std::string("inputs/") + buffer.file + ".npy", buffer);
    for (size_t at = 0; buffer.start == FILLED && at < bytes.size(); at += buffer.size)
        memcpy(&bytes[at], &buffer.fill, buffer.size);
    if (!bytes.empty()) CHECK(CU(cuMemcpyHtoD)(address, bytes.data(), bytes.size()));
}

// By the address of their texels in the buffers.
std::map<CUdeviceptr, CUarray> arrays;

uint64_t create(const Texture& texture, CUdeviceptr at) {
    CUDA_RESOURCE_DESC resource = {};
    const CUarray_format format = (CUarray_format)texture.format;
    if (texture.storage == LINEAR) {
        resource.resType = CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear = {at, format, texture.channels, texture.size[0] * texture.texel_bytes};
    } else if (texture.storage == PITCHED) {
        resource.resType = CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D = {at, format, texture.channels, texture.size[0], texture.size[1], texture.row_bytes};
    } else {
        const unsigned flags = CUDA_ARRAY3D_SURFACE_LDST | (texture.storage == LAYERED ? CUDA_ARRAY3D_LAYERED : 0) |
                               (texture.storage == CUBE ? CUDA_ARRAY3D_CUBEMAP : 0);
        const CUDA_ARRAY3D_DESCRIPTOR shape = {texture.size[0], texture.size[1], texture.size[2], format, texture.channels, flags};
        if (!arrays[at]) CHECK(CU(cuArray3DCreate)(&arrays[at], &shape));
        resource.res.array.hArray = arrays[at];
    }
    CUDA_TEXTURE_DESC sampler = {};
    memcpy(sampler.addressMode, texture.address_modes, sizeof sampler.addressMode);
    memcpy(sampler.borderColor, texture.border, sizeof sampler.borderColor);
    sampler.filterMode = (CUfilter_mode)texture.filter, sampler.flags = texture.flags;
    CUtexObject handle;
    CHECK(texture.is_surface ? CU(cuSurfObjectCreate)(&handle, &resource) : CU(cuTexObjectCreate)(&handle, &resource, &sampler, nullptr));
    return handle;
}

// The driver counts handles up, so spare objects take those that the launch does not name.
void create_textures(const std::vector<CUdeviceptr>& addresses) {
    std::vector<Texture> textures = TEXTURES;
    std::sort(textures.begin(), textures.end(), [](const Texture& a, const Texture& b) { return a.handle < b.handle; });
    for (const Texture& texture : textures) {
        uint64_t given;
        do given = create(texture, addresses[texture.buffer] + texture.offset);
        while (given < texture.handle);
        if (given != texture.handle) give_up("this GPU cannot give a texture its handle");
    }
}

// To each array before a launch, and from each surface after it.
void copy_arrays(const std::vector<CUdeviceptr>& addresses, bool is_before) {
    for (const Texture& texture : TEXTURES) {
        if (texture.storage < ARRAY || !(is_before || texture.is_surface)) continue;
        const CUdeviceptr at = addresses[texture.buffer] + texture.offset;
        CUDA_MEMCPY3D copy = {};
        copy.srcMemoryType = is_before ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_ARRAY;
        copy.dstMemoryType = is_before ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
        copy.srcDevice = copy.dstDevice = at, copy.srcArray = copy.dstArray = arrays[at];
        copy.srcPitch = copy.dstPitch = texture.row_bytes, copy.WidthInBytes = texture.size[0] * texture.texel_bytes;
        copy.srcHeight = copy.dstHeight = copy.Height = std::max<size_t>(texture.size[1], 1);
        copy.Depth = std::max<size_t>(texture.size[2], 1);
        CHECK(CU(cuMemcpy3DAsync)(&copy, nullptr));
    }
}

CUresult start(CUfunction kernel, void** values) {
    if (CLUSTER[0]) {
#if CUDA_VERSION >= 11080
        CHECK(CU(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
        CUlaunchAttribute attributes[2] = {{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}, {CU_LAUNCH_ATTRIBUTE_COOPERATIVE}};
        attributes[0].value.clusterDim = {CLUSTER[0], CLUSTER[1], CLUSTER[2]};
        attributes[1].value.cooperative = 1;
        const CUlaunchConfig config = {GRID[0], GRID[1], GRID[2], BLOCK[0], BLOCK[1], BLOCK[2], SHARED_BYTES, nullptr, attributes, 1u + COOPERATIVE};
        return CU(cuLaunchKernelEx)(&config, kernel, values, nullptr);
#endif
        give_up("clusters need CUDA 11.8");
    }
    if (COOPERATIVE)
        return CU(cuLaunchCooperativeKernel)(kernel, GRID[0], GRID[1], GRID[2], BLOCK[0], BLOCK[1], BLOCK[2], SHARED_BYTES, nullptr, values);
    return CU(cuLaunchKernel)(kernel, GRID[0], GRID[1], GRID[2], BLOCK[0], BLOCK[1], BLOCK[2], SHARED_BYTES, nullptr, values, nullptr);
}

void launch(CUfunction kernel, const std::vector<CUdeviceptr>& addresses, unsigned seconds) {
    std::vector<Parameter> parameters = PARAMETERS;
    std::vector<void*> pointers;
    for (Parameter& parameter : parameters) {
        for (Pointer at : parameter.pointers) *(CUdeviceptr*)&parameter.bytes[at.offset] += addresses[at.buffer];
        pointers.push_back(parameter.bytes.data());
    }
    // A size that the GPU lacks makes the launch fail, which says so.
    if (SHARED_BYTES) CU(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, SHARED_BYTES);
    fflush(stdout);
    signal(SIGALRM, [](int) {
        const char text[] = "the kernel did not end in time\n";
        _exit(write(1, text, sizeof text - 1) > 0 && is_sought(TIMEOUT) ? 1 : 2);
    });
    alarm(seconds);
    copy_arrays(addresses, true);
    watch(LAUNCH_FAILURE, "the launch", start(kernel, pointers.data()));
    watch(FAULT, "the kernel", CU(cuCtxSynchronize)());
    copy_arrays(addresses, false);
    alarm(0);
}

const size_t GUARD = 1 << 20, FIXED_GUARD = 1 << 10;

// The lengths of a buffer's guard bands. Those of a buffer with an address keep off its neighbours and their bands.
std::pair<size_t, size_t> guards_of(const Buffer& buffer) {
    if (!buffer.address) return {GUARD, GUARD};
    size_t before = std::min<size_t>(FIXED_GUARD, buffer.address), behind = FIXED_GUARD;
    for (const Buffer& other : BUFFERS) {
        if (other.address > buffer.address) behind = std::min<size_t>(behind, other.address - buffer.address - buffer.bytes());
        if (!other.address || other.address >= buffer.address) continue;
        const size_t gap = buffer.address - other.address - other.bytes();
        before = std::min(before, gap - std::min(gap, FIXED_GUARD));
    }
    return {before, behind};
}

// Puts memory at a buffer's own address, if it has one. The driver heeds an address only in whole blocks.
CUdeviceptr place(const Buffer& buffer) {
    const size_t block = 32 << 20;
    static std::vector<CUdeviceptr> mapped;
    const CUdeviceptr first = buffer.address - guards_of(buffer).first, end = buffer.address + buffer.bytes() + FIXED_GUARD;
    for (CUdeviceptr at = first / block * block; buffer.address && at < end; at += block) {
        if (std::count(mapped.begin(), mapped.end(), at)) continue;
        mapped.push_back(0);
        CHECK(CU(cuMemAddressReserve)(&mapped.back(), block, 0, at, 0));
        if (mapped.back() != at) give_up(std::string("this GPU cannot give its address to ") + buffer.name);
        CUmemAllocationProp properties = {};
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        CUmemGenericAllocationHandle handle;
        CHECK(CU(cuMemCreate)(&handle, block, &properties, 0));
        CHECK(CU(cuMemMap)(at, block, 0, handle, 0));
        const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        CHECK(CU(cuMemSetAccess)(at, block, &access, 1));
    }
    return buffer.address;
}

// The results of one buffer over the repeats.
struct Results {
    std::vector<Bytes> distinct;
    std::vector<bool> written;

    void add(const Buffer& buffer, const Bytes& array, unsigned char poison) {
        written.resize(buffer.count, buffer.start != POISONED);
        for (size_t at = 0; buffer.start == POISONED && at < array.size(); at++)
            if ((unsigned char)array[at] != poison) written[at / buffer.size] = true;
        if (distinct.size() < KEPT && !std::count(distinct.begin(), distinct.end(), array)) distinct.push_back(array);
    }

    // Elements that kept their poison every time are saved as zeros.
    void conclude(const Buffer& buffer, const std::string& folder) {
        if (size_t left = std::count(written.begin(), written.end(), false))
            report(UNWRITTEN, buffer.name + (": " + std::to_string(left)) + " elements were never written");
        for (size_t number = 0; number < distinct.size(); number++) {
            for (size_t index = 0; index < buffer.count; index++)
                if (!written[index]) memset(&distinct[number][index * buffer.size], 0, buffer.size);
            if (!(std::ofstream(result_path(folder, buffer, number), std::ios::binary) << distinct[number] << std::flush))
                give_up("cannot write to " + folder);
        }
        for (size_t number = 0; is_sought(VARIATION) && number + 1 < distinct.size(); number++)
            if (differ(buffer, distinct, {distinct[number]}, false)) report(VARIATION, "repeats of one launch disagree");
    }
};

int run(const std::vector<std::string>& words) {
    const std::string &folder = words[0], &kernel_name = words[4];
    const size_t arguments = BUFFERS.size() - SYMBOLS;
    std::vector<Bytes> images;
    for (size_t at = 5 + SYMBOLS; at < words.size(); at++) images.push_back(read_file(words[at]));
    CUcontext context;
    CHECK(CU(cuDevicePrimaryCtxRetain)(&context, 0));
    CHECK(CU(cuCtxSetCurrent)(context));

    // A sanitizer needs the buffers at their exact size, and memory that nothing has written.
    const bool bare = getenv("UNDER_SANITIZER");
    const size_t guard = bare ? 0 : GUARD;
    std::vector<CUdeviceptr> addresses(BUFFERS.size());
    for (size_t at = 0; at < arguments; at++) addresses[at] = place(BUFFERS[at]);
    for (size_t at = 0; at < arguments; at++) {
        if (addresses[at]) continue;
        CHECK(CU(cuMemAlloc)(&addresses[at], std::max<size_t>(BUFFERS[at].bytes() + 2 * guard, 1)));
        addresses[at] += guard;
    }
    create_textures(addresses);
    std::vector<Results> results(BUFFERS.size());
    for (unsigned repeat = 0; repeat < (bare ? 1 : REPEATS); repeat++) {
        // Loaded anew, so that its variables start afresh.
        CUmodule module = load(images, stol(words[1]), stol(words[2]), words[3] == "1");
        CUfunction kernel;
        find(kernel_name, images, [&](const char* name) { return CU(cuModuleGetFunction)(&kernel, module, name); });
        const unsigned char poison = POISON[repeat % sizeof POISON];
        // In a recorded program, zeros lie around each buffer, and its results may depend on them.
        auto guard_byte = [&](size_t buffer) {
            if (BUFFERS[buffer].address && SIGN != OVERRUN && SIGN != FAULT) return '\0';
            return char((buffer + repeat) % 58 + (repeat % 2 ? 0x41 : 0x85));
        };
        for (size_t at = 0; at < BUFFERS.size(); at++) {
            if (at >= arguments) {
                find(words[5 + at - arguments], images,
                     [&](const char* name) { return CU(cuModuleGetGlobal)(&addresses[at], nullptr, module, name); });
            } else if (!bare) {
                const auto bands = guards_of(BUFFERS[at]);
                if (bands.first) CHECK(CU(cuMemsetD8)(addresses[at] - bands.first, guard_byte(at), bands.first));
                if (bands.second) CHECK(CU(cuMemsetD8)(addresses[at] + BUFFERS[at].bytes(), guard_byte(at), bands.second));
            }
            if (!bare || BUFFERS[at].start != POISONED) upload(BUFFERS[at], addresses[at], poison);
        }
        if (!bare) fill_shared(POISON[(repeat + 3) % sizeof POISON]);
        launch(kernel, addresses, bare ? 0 : TIMEOUT_SECONDS);
        if (bare) return 0;
        for (size_t at = 0; at < BUFFERS.size(); at++) {
            const Buffer& buffer = BUFFERS[at];
            if (buffer.compared) results[at].add(buffer, download(addresses[at], buffer.bytes()), poison);
            if (at >= arguments) continue;
            const auto bands = guards_of(buffer);
            const Bytes guards = download(addresses[at] - bands.first, bands.first) + download(addresses[at] + buffer.bytes(), bands.second);
            if (size_t changed = guards.size() - std::count(guards.begin(), guards.end(), guard_byte(at)))
                report(OVERRUN, std::to_string(changed) + " bytes were written outside " + buffer.name);
        }
        CHECK(CU(cuModuleUnload)(module));
    }
    for (size_t at = 0; at < BUFFERS.size(); at++)
        if (BUFFERS[at].compared) results[at].conclude(BUFFERS[at], folder);
    printf("%u launches ran to their end\n", REPEATS);
    return saw_other_trouble && SIGN != DIFFERENCE ? 2 : 0;
}

int main(int count, char** words) {
    const std::string command = count > 1 ? words[1] : "";
    if (command == "compare" && count == 4) return compare(words[2], words[3]);
    CHECK(CU(cuInit)(0));
    if (command == "run" && count > 7 + (int)SYMBOLS) return run({words + 2, words + count});
    const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (command == "arch") return printf("sm_%d%d\n", major, minor) < 0 ? 2 : 0;
    if (command != "gpu") give_up("run repro.sh, which calls this program");
    char name[256];
    int driver;
    CHECK(CU(cuDeviceGetName)(name, sizeof name, 0));
    CHECK(CU(cuDriverGetVersion)(&driver));
    printf("%s, compute capability %d.%d, driver for CUDA %d.%d\n", name, major, minor, driver / 1000, driver % 1000 / 10);
}
