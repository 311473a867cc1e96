// A whole residual unit of the codec on Hopper: out = x + pointwise(snake(conv(snake(x)))), in bf16.
//
// A tile of the input is read and activated once, and stays in shared memory for all seven taps. It lies
// there as [channel / 8][row][8], so a tap is only another start address. Triton cannot express that.
// Where two blocks share a multiprocessor, one multiplies while the other activates.
//
// Defined by the caller: C (96, 192 or 384), THREADS, ROWS, HELD_ROWS, DEPTH and SLOTS. See on_chip.py.

#include "common.cuh"

constexpr int TAPS = 7, CHUNKS = C / 8;
// A warp group of 128 threads sums 64 rows by 192 columns, or 128 by 96.
constexpr int COLUMNS = C == 96 ? 96 : 192, GROUP_ROWS = 64 * 192 / COLUMNS;
// Where a warp group has whole rows, the pointwise product takes its inputs from registers, which is faster.
constexpr bool WHOLE_ROWS = C == COLUMNS;
// The weights pass in stages: those of each tap, and then the pointwise ones unless they come at once.
constexpr int STAGE_BYTES = DEPTH * C * 2, TAP_STAGES = C / DEPTH, STAGES = (TAPS + !WHOLE_ROWS) * TAP_STAGES;
constexpr int TILE_BYTES = (HELD_ROWS * C * 2 + 127) / 128 * 128;
// The rows of `vectors`. Those before ENTRY_FREQUENCY are kept in shared memory.
enum { BIAS, FREQUENCY, GAIN, POINTWISE_BIAS, EXIT_FREQUENCY, EXIT_GAIN, ENTRY_FREQUENCY, ENTRY_GAIN };

#define R4(a, i) "+f"(a[i]), "+f"(a[i + 1]), "+f"(a[i + 2]), "+f"(a[i + 3])
#define R16(a, i) R4(a, i), R4(a, i + 4), R4(a, i + 8), R4(a, i + 12)
#define R48(a, i) R16(a, i), R16(a, i + 16), R16(a, i + 32)
#define TEN(n) "%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9,"
#define FORTY TEN() TEN(1) TEN(2) TEN(3)
#define SUMS_96 "{" FORTY "%40,%41,%42,%43,%44,%45,%46,%47}"
#define SUMS_192 "{" FORTY TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) "%90,%91,%92,%93,%94,%95}"
#define MULTIPLY(n) "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 " SUMS_##n

// Describes a matrix that lies as [column / 8][rows][8].
__device__ u64 matrix(u32 address, int rows) { return address >> 4 | rows << 16 | 8ull << 32; }

// Keeps the compiler from moving the sums' uses across a wait.
template <int N> __device__ void pin(float (&sums)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++) asm volatile("" : "+f"(sums[i])::"memory");
}

__device__ float2 pair(const float *values) { return *(const float2 *)values; }

__device__ float2 snake(float2 x, float2 frequency, float2 gain) {
    float first = __sinf(x.x * frequency.x), second = __sinf(x.y * frequency.y);
    return {x.x + gain.x * first * first, x.y + gain.y * second * second};
}

// Each thread keeps to one chunk of the channels, and so to one set of parameters.
__device__ void activate_tile(const Chunk *x, int rows, const float *vectors, Chunk *tile) {
    constexpr int STEP = THREADS / CHUNKS, TURNS = (HELD_ROWS + STEP - 1) / STEP;
    int chunk = threadIdx.x % CHUNKS, row = threadIdx.x / CHUNKS;
    if (row >= STEP) return;
    Chunk values[TURNS] = {};
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
        if (row + turn * STEP < rows) values[turn] = x[threadIdx.x + turn * STEP * CHUNKS];
    float2 frequency[4], gain[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        frequency[i] = pair(vectors + ENTRY_FREQUENCY * C + 8 * chunk + 2 * i);
        gain[i] = pair(vectors + ENTRY_GAIN * C + 8 * chunk + 2 * i);
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        if (row + turn * STEP >= rows) break;
#pragma unroll
        for (int i = 0; i < 4; i++)
            values[turn].pairs[i] = pack(snake(unpack(values[turn].pairs[i]), frequency[i], gain[i]));
        tile[chunk * HELD_ROWS + row + turn * STEP] = values[turn];
    }
}

// The slots through which the weights pass, each with a barrier that says when it is full.
struct Ring {
    u32 slots, barriers;
    const char *weights;
    __device__ u32 slot(int stage) const { return slots + stage % SLOTS * STAGE_BYTES; }
    __device__ u32 barrier(int stage) const { return barriers + stage % SLOTS * 8; }
    __device__ void fill(int stage) const {
        fetch(slot(stage), weights + stage * STAGE_BYTES, STAGE_BYTES, barrier(stage));
    }
};

// Adds the products of some stages. `rows` is the address in the tile of the warp group's first row.
__device__ void multiply(float (&sums)[96], Ring ring, u32 rows, int column, int first, int end, int dilation) {
    fence_shared();
    __syncthreads();
    pin(sums);
#pragma unroll 1
    for (int stage = first; stage < end; stage++) {
        const int tap = stage / TAP_STAGES, chunk = stage % TAP_STAGES * (DEPTH / 8);
        const u64 inputs = matrix(rows + 16 * (chunk * HELD_ROWS + tap * dilation), HELD_ROWS);
        const u64 weights = matrix(ring.slot(stage) + 16 * column, C);
        await(ring.barrier(stage), stage / SLOTS % 2);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < DEPTH / 8; k += 2) {
            const u64 left = inputs + k * HELD_ROWS, right = weights + k * C;
#if C == 96
            asm volatile(MULTIPLY(96) ", %48, %49, 1, 1, 1, 0, 0;" : R48(sums, 0) : "l"(left), "l"(right));
            asm volatile(MULTIPLY(96) ", %48, %49, 1, 1, 1, 0, 0;" : R48(sums, 48) : "l"(left + 64), "l"(right));
#else
            asm volatile(MULTIPLY(192) ", %96, %97, 1, 1, 1, 0, 0;" : R48(sums, 0), R48(sums, 48) : "l"(left), "l"(right));
#endif
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
        // After this every warp is done with the stage before, so its slot is free.
        __syncthreads();
        if (threadIdx.x == 0 && stage > 0 && stage - 1 + SLOTS < STAGES) ring.fill(stage - 1 + SLOTS);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(sums);
}

// x is [lanes, 6 * dilation + length, C] and out is [lanes, out_halo + length, C].
// Rows past a lane's `valid` frames may stay unwritten.
extern "C" __global__ __launch_bounds__(THREADS, 512 / THREADS) void on_chip(
    const Chunk *__restrict__ x, const char *weights, const float *__restrict__ vectors, const int *valid,
    Chunk *__restrict__ out, int length, int frame_rows, int dilation, int out_halo, int activate
) {
    const int halo = (TAPS - 1) * dilation, first = blockIdx.x * ROWS, rows = min(ROWS, length - first);
    if (first >= valid[blockIdx.y] * frame_rows) return;
    x += ((long long)blockIdx.y * (halo + length) + first) * CHUNKS;
    out += ((long long)blockIdx.y * (out_halo + length) + out_halo + first) * CHUNKS;

    extern __shared__ __align__(128) char shared[];
    Chunk *tile = (Chunk *)shared;
    float *kept = (float *)(shared + TILE_BYTES + SLOTS * STAGE_BYTES);
    const Ring ring = {shared_address(shared + TILE_BYTES), shared_address(kept + ENTRY_FREQUENCY * C), weights};
    if (threadIdx.x == 0) {
        for (int slot = 0; slot <= SLOTS; slot++) make_barrier(ring.barriers + 8 * slot, 1);
        fence_shared();
        for (int stage = 0; stage < SLOTS; stage++) ring.fill(stage);
    }
#pragma unroll 1
    for (int i = threadIdx.x; i < ENTRY_FREQUENCY * C / 4; i += THREADS)
        ((float4 *)kept)[i] = ((const float4 *)vectors)[i];
    activate_tile(x, halo + rows, vectors, tile);
    __syncthreads();

    // Of every 8 columns, a thread holds 2 in the row `row` and the same 2 in the row 8 below.
    const int group = __shfl_sync(~0u, threadIdx.x / 128, 0), quarter = threadIdx.x % 4;
    const int top = group / (C / COLUMNS) * GROUP_ROWS, column = group % (C / COLUMNS) * COLUMNS;
    const int row = top + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
    float sums[96];
#pragma unroll
    for (int i = 0; i < 96; i++) sums[i] = kept[BIAS * C + column + i / 4 * 8 % COLUMNS + 2 * quarter + i % 2];
    multiply(sums, ring, shared_address(tile + top), column, 0, TAPS * TAP_STAGES, dilation);
    __syncthreads();

    auto inner = [&](int i) {
        const float *own = kept + column + i / 2 * 8 % COLUMNS + 2 * quarter;
        return pack(snake({sums[2 * i], sums[2 * i + 1]}, pair(own + FREQUENCY * C), pair(own + GAIN * C)));
    };
    // The pointwise weights' rows are so ordered that a thread's outputs make up 12 whole chunks, its pieces.
    auto row_of = [&](int piece) { return row + piece / 2 * 32 / COLUMNS * 64 + piece % 2 * 8; };
    auto chunk_of = [&](int piece) { return (column + piece / 2 * 32 % COLUMNS) / 8 + quarter; };
    auto start = [&](int piece, float *own) {
        const Chunk residual = x[(halo + min(row_of(piece), rows - 1)) * CHUNKS + chunk_of(piece)];
        for (int i = 0; i < 4; i++) {
            const float2 value = unpack(residual.pairs[i]);
            const float2 bias = pair(kept + POINTWISE_BIAS * C + 8 * chunk_of(piece) + 2 * i);
            own[4 * i] = value.x + bias.x, own[4 * i + 1] = value.y + bias.y;
        }
    };
    auto finish = [&](int piece, const float *own) {
        Chunk result;
        for (int i = 0; i < 4; i++) {
            const float *exit = kept + 8 * chunk_of(piece) + 2 * i;
            float2 value = {own[4 * i], own[4 * i + 1]};
            if (activate) value = snake(value, pair(exit + EXIT_FREQUENCY * C), pair(exit + EXIT_GAIN * C));
            result.pairs[i] = pack(value);
        }
        if (row_of(piece) < rows) out[row_of(piece) * CHUNKS + chunk_of(piece)] = result;
    };
    auto place = [](int piece) { return piece / 2 * 16 + piece % 2 * 2; };

    if constexpr (!WHOLE_ROWS) {
#pragma unroll
        for (int i = 0; i < 48; i++) tile[(column / 8 + i / 2) * HELD_ROWS + row + i % 2 * 8].pairs[quarter] = inner(i);
#pragma unroll
        for (int piece = 0; piece < 12; piece++) start(piece, sums + place(piece));
        multiply(sums, ring, shared_address(tile + top), column, TAPS * TAP_STAGES, STAGES, 0);
#pragma unroll
        for (int piece = 0; piece < 12; piece++) finish(piece, sums + place(piece));
    } else {
        // The pointwise weights take the tile's place, and arrive while the sums are activated.
        const u32 arrived = ring.barriers + 8 * SLOTS;
        if (threadIdx.x == 0) fetch(shared_address(tile), weights + STAGES * STAGE_BYTES, C * C * 2, arrived);
        // The branch makes the compiler round each pair at once. Otherwise it puts that off, and spills.
        u32 inputs[48];
        if (top < rows) {
#pragma unroll
            for (int i = 0; i < 48; i++) inputs[i] = inner(i);
        }
        await(arrived, 0);
        // In two parts of 64 rows by 96 columns.
#pragma unroll
        for (int part = 0; part < 2; part++) {
            float results[48];
#pragma unroll
            for (int piece = 0; piece < 6; piece++) start(6 * part + piece, results + place(piece));
            pin(results);
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (int k = 0; k < CHUNKS; k += 2) {
                const u32 *left = inputs + 96 * part / C * 24 + 2 * k;
                const u64 right = matrix(shared_address(tile), C) + k * C + 96 * part % C;
                asm volatile(MULTIPLY(96) ", {%48,%49,%50,%51}, %52, 1, 1, 1, 0;"
                             : R48(results, 0) : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right));
            }
            asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
            pin(results);
#pragma unroll
            for (int piece = 0; piece < 6; piece++) finish(6 * part + piece, results + place(piece));
        }
    }
}
