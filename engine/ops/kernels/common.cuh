// Pieces that the CUDA kernels share.

typedef unsigned int u32;
typedef unsigned long long u64;

// Eight bf16 values.
struct alignas(16) Chunk { u32 pairs[4]; };

__device__ float2 unpack(u32 two) { return {__uint_as_float(two << 16), __uint_as_float(two & 0xffff0000)}; }

__device__ u32 pack(float2 x) {
    u32 two;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(two) : "f"(x.y), "f"(x.x));
    return two;
}

__device__ u32 shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void make_barrier(u32 barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

// Lets the copy engine and the tensor cores see what this thread has written to shared memory.
__device__ void fence_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Has the copy engine fill shared memory, and then complete the barrier's phase.
template <bool READ_ONCE = false> __device__ void fetch(u32 to, const char *from, int bytes, u32 barrier) {
    constexpr u64 EVICT_FIRST = 0x12F0000000000000, EVICT_NORMAL = 0x1000000000000000;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                 " [%0], [%1], %2, [%3], %4;"
                 ::"r"(to), "l"(from), "r"(bytes), "r"(barrier), "l"(READ_ONCE ? EVICT_FIRST : EVICT_NORMAL)
                 : "memory");
}

__device__ void arrive(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ void await(u32 barrier, int phase) {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again; }" ::"r"(barrier), "r"(phase) : "memory");
}
