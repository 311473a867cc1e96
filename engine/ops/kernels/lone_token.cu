// One token through all the layers of a transformer, in one launch, on Hopper and in bf16.
//
// A lone token's time is that of reading the weights, and separate kernels leave the memory idle between
// them. Here each block owns some rows of every matrix, and one warp streams them into shared memory without
// a pause, while the others wait for a layer's inputs. Blocks pass vectors through `messages`, which starts
// as all ones. No result has those bits, so a value is its own flag, and the grid needs no barrier.
//
// Defined by the caller: WIDTH, INNER, MOST_LAYERS, BLOCKS, SHARED_BYTES and IN_FLIGHT. See lone_token.py.

#include "common.cuh"

constexpr int HEADS = 16, KV_HEADS = 8, DIM = 128, PAGE = 16, MOST_PAGES = 512;
constexpr int MERGED = (HEADS + 2 * KV_HEADS) * DIM, MIXED = HEADS * DIM;
// A warp takes one piece of a row from each stage. Rows have 1, 2, 3 or 6, so it keeps to the same inputs.
constexpr int WARPS = 12, THREADS = 32 * WARPS, PIECE = 1024, STAGE_BYTES = WARPS * PIECE * 2;
// A stage arrives in several loads, each for a few of the warps.
constexpr int SLOTS = 8, LOADS = 4, LOAD_BYTES = STAGE_BYTES / LOADS, PLACES = SLOTS * LOADS;
// In attention, a team of threads takes one token at a time.
constexpr int TEAM = DIM / 8, TEAMS = THREADS / TEAM;

struct Layer { const char *matrices[4]; const Chunk *attention_norm, *mlp_norm, *query_norm, *key_norm; };
struct Messages { unsigned short qkv[MERGED], mixed[MIXED], middle[WIDTH], inner[INNER], out[WIDTH]; };

struct Shared {
    Chunk ring[SLOTS][WARPS][PIECE / 8], inputs[INNER / 8];
    float mixed[TEAMS][DIM], angles[DIM], peaks[TEAMS], totals[TEAMS], squares[WARPS];
    float partial[2 * INNER / BLOCKS * WIDTH / PIECE];
    int pages[MOST_PAGES];
    Layer layers[MOST_LAYERS];
    u64 full[PLACES], empty[PLACES];
};
static_assert(sizeof(Shared) <= SHARED_BYTES, "too little shared memory");
extern __shared__ __align__(128) char memory[];
#define shared (*(Shared *)memory)

struct Floats {
    float values[8];
    Floats() = default;
    __device__ Floats(Chunk chunk) {
        for (int i = 0; i < 8; i++) values[i] = i % 2 ? unpack(chunk.pairs[i / 2]).y : unpack(chunk.pairs[i / 2]).x;
    }
    __device__ float &operator[](int i) { return values[i]; }
    __device__ float dot(Floats other) const {
        float sum = 0;
        for (int i = 0; i < 8; i++) sum += values[i] * other[i];
        return sum;
    }
    __device__ Chunk rounded() const {
        Chunk chunk;
        for (int i = 0; i < 4; i++) chunk.pairs[i] = pack({values[2 * i], values[2 * i + 1]});
        return chunk;
    }
};

template <int LANES> __device__ float sum_over(float value) {
    for (int step = LANES / 2; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    return value;
}

__device__ void meet() { asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory"); }

// Gives the value as it was rounded.
__device__ float send(unsigned short *to, float value) {
    const u32 bits = pack({value, 0});
    *(volatile unsigned short *)to = bits;
    return unpack(bits).x;
}

__device__ Chunk receive(const unsigned short *from) {
    // Some seconds of tries: a fault is better than a card that hangs.
    for (int tries = 0; tries < 1 << 23; tries++) {
        Chunk chunk;
        u32 *pairs = chunk.pairs, missing = 0;
        asm volatile("ld.relaxed.gpu.global.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3]) : "l"(from) : "memory");
        for (int i = 0; i < 4; i++) missing |= pairs[i] >= 0xffff0000 | pairs[i] << 16 >= 0xffff0000;
        if (!missing) return chunk;
    }
    __trap();
}

__device__ void stream_weights(int layer_count) {
    constexpr int SIZES[] = {MERGED * WIDTH, WIDTH * MIXED, 2 * INNER * WIDTH, WIDTH * INNER};
    int load = 0;
    for (int layer = 0; layer < layer_count; layer++)
#pragma unroll
        for (int matrix = 0; matrix < 4; matrix++) {
            const int bytes = 2 * SIZES[matrix] / BLOCKS;
            const char *own = shared.layers[layer].matrices[matrix] + blockIdx.x * bytes;
#pragma unroll 1
            for (int at = 0; at < bytes || load % LOADS; at += LOAD_BYTES, load++) {
                // More loads under way would only lengthen the queues that the messages wait in.
                const int place = load % PLACES, earlier = load - IN_FLIGHT;
                if (earlier >= 0) await(shared_address(shared.full + earlier % PLACES), earlier / PLACES % 2);
                if (load >= PLACES) await(shared_address(shared.empty + place), (load / PLACES + 1) % 2);
                const u32 to = shared_address(shared.ring) + place * LOAD_BYTES, full = shared_address(shared.full + place);
                if (at < bytes) fetch<true>(to, own + at, min(LOAD_BYTES, bytes - at), full);
                else arrive(full);
            }
        }
}

// Thread t gets the t-th of the block's outputs. With `gains`, the inputs are normalised.
template <int OUTPUTS, int INPUTS>
__device__ float multiply(const unsigned short *from, bool is_message, const Chunk *gains, float eps, int &stage) {
    constexpr int PARTS = INPUTS / PIECE, PIECES = OUTPUTS / BLOCKS * PARTS, STAGES = (PIECES + WARPS - 1) / WARPS;
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    float squares = 0;
    for (int at = threadIdx.x; at < INPUTS / 8; at += THREADS) {
        const Chunk gain = gains ? gains[at] : Chunk{};
        Floats x = is_message ? receive(from + 8 * at) : ((const Chunk *)from)[at];
        if (gains) {
            squares += x.dot(x);
            for (int i = 0; i < 8; i++) x[i] *= Floats(gain)[i];
        }
        shared.inputs[at] = x.rounded();
    }
    if (gains) shared.squares[warp] = sum_over<32>(squares);
    meet();

    Floats x[4];
    for (int i = 0; i < 4; i++) x[i] = shared.inputs[warp % PARTS * (PIECE / 8) + 32 * i + lane];
    float sums[STAGES] = {};
#pragma unroll
    for (int turn = 0; turn < STAGES; turn++, stage++) {
        const int slot = stage % SLOTS, place = slot * LOADS + warp / (WARPS / LOADS);
        await(shared_address(shared.full + place), stage / SLOTS % 2);
        if (turn * WARPS + warp < PIECES)
            for (int i = 0; i < 4; i++) sums[turn] += x[i].dot(shared.ring[slot][warp][32 * i + lane]);
        __syncwarp();
        if (lane == 0) arrive(shared_address(shared.empty + place));
    }
#pragma unroll
    for (int turn = 0; turn < STAGES; turn++) sums[turn] = sum_over<32>(sums[turn]);
#pragma unroll
    for (int turn = 0; turn < STAGES; turn++)
        if (lane == 0 && turn * WARPS + warp < PIECES) shared.partial[turn * WARPS + warp] = sums[turn];
    meet();

    float result = 0, all_squares = 0;
    if (threadIdx.x >= OUTPUTS / BLOCKS) return 0;
    for (int part = 0; part < PARTS; part++) result += shared.partial[threadIdx.x * PARTS + part];
    if (!gains) return result;
    for (int each = 0; each < WARPS; each++) all_squares += shared.squares[each];
    return result * rsqrtf(all_squares / INPUTS + eps);
}

__device__ Floats rotated(Floats x, Floats gains, float eps) {
    const int member = threadIdx.x % TEAM;
    const float scale = rsqrtf(sum_over<TEAM>(x.dot(x)) / DIM + eps), *cos = shared.angles + member % 8 * 8;
    for (int i = 0; i < 8; i++) {
        const float own = x[i] * scale * gains[i], partner = __shfl_xor_sync(~0u, own, TEAM / 2);
        x[i] = own * cos[i] + (member < TEAM / 2 ? -partner : partner) * cos[DIM / 2 + i];
    }
    return x;
}

// In a cache [pages, 2, heads, page, dim], for the query head that has this block's number.
constexpr int TO_VALUE = KV_HEADS * PAGE * TEAM;
__device__ Chunk *key_of(Chunk *cache, int token) {
    const long long page = shared.pages[token / PAGE];
    return cache + ((page * 2 * KV_HEADS + blockIdx.x / (HEADS / KV_HEADS)) * PAGE + token % PAGE) * TEAM;
}

__device__ void attend(const Layer &layer, Messages &messages, Chunk *cache, int position, float eps) {
    constexpr int GROUP = HEADS / KV_HEADS, TURNS = 4;
    constexpr float SCALE = 1.4426950409f / 11.3137084990f;  // log2(e) / sqrt(DIM)
    const int team = threadIdx.x / TEAM, member = threadIdx.x % TEAM;
    const Chunk query_gains = layer.query_norm[member], key_gains = layer.key_norm[member];
    const unsigned short *qkv = messages.qkv + 8 * member, *kv = qkv + (HEADS + blockIdx.x / GROUP) * DIM;
    // One team waits for each of the three.
    if (team < 3)
        shared.inputs[threadIdx.x] = receive(team ? kv + (team - 1) * KV_HEADS * DIM : qkv + blockIdx.x * DIM);
    meet();
    Floats query = rotated(shared.inputs[member], query_gains, eps);
    const Chunk key = rotated(shared.inputs[TEAM + member], key_gains, eps).rounded();
    const Chunk value = shared.inputs[2 * TEAM + member];
    if (team == 0 && blockIdx.x % GROUP == 0)
        key_of(cache, position)[member] = key, key_of(cache, position)[TO_VALUE + member] = value;

    // The new token starts the first team's softmax, so nothing reads back what was just written.
    const float newest = sum_over<TEAM>(query.dot(key)) * SCALE;
    float peak = team ? -1e30f : newest, total = team == 0;
    Floats mixed = team ? Chunk{} : value;
    for (int first = 0; first < position; first += TURNS * TEAMS) {
        Chunk keys[TURNS] = {}, values[TURNS] = {};
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++)
            if (const int token = first + turn * TEAMS + team; token < position)
                keys[turn] = key_of(cache, token)[member], values[turn] = key_of(cache, token)[TO_VALUE + member];
#pragma unroll
        for (int turn = 0; turn < TURNS && first + turn * TEAMS < position; turn++) {
            const float score = sum_over<TEAM>(query.dot(keys[turn])) * SCALE;
            if (first + turn * TEAMS + team >= position) continue;
            const float higher = fmaxf(peak, score), decay = exp2f(peak - higher), weight = exp2f(score - higher);
            peak = higher, total = total * decay + weight;
            for (int i = 0; i < 8; i++) mixed[i] = mixed[i] * decay + weight * Floats(values[turn])[i];
        }
    }
    shared.peaks[team] = peak, shared.totals[team] = total;
    for (int i = 0; i < 8; i++) shared.mixed[team][8 * member + i] = mixed[i];
    meet();
    if (threadIdx.x >= DIM) return;
    float sum = total = 0;
    for (int each = 0; each < TEAMS; each++) peak = fmaxf(peak, shared.peaks[each]);
    for (int each = 0; each < TEAMS; each++) {
        const float weight = exp2f(shared.peaks[each] - peak);
        sum += weight * shared.mixed[each][threadIdx.x], total += weight * shared.totals[each];
    }
    send(messages.mixed + blockIdx.x * DIM + threadIdx.x, sum / total);
}

// Overwrites x. The cache has `layer_chunks` for each layer, and `pages` covers the position.
extern "C" __global__ __launch_bounds__(THREADS + 32, 1) void lone_token(
    unsigned short *x, const Layer *layers, Messages *messages, const float *angles,
    Chunk *cache, const int *pages, const int *positions, int layer_count, int layer_chunks, float eps
) {
    const int thread = threadIdx.x;
    if (thread < layer_count) shared.layers[thread] = layers[thread];
    if (thread < PLACES) {
        make_barrier(shared_address(shared.full + thread), 1);
        make_barrier(shared_address(shared.empty + thread), WARPS / LOADS);
        fence_shared();
    }
    __syncthreads();
    if (thread == THREADS) stream_weights(layer_count);
    if (thread >= THREADS) return;

    const int position = *positions, own = blockIdx.x * (WIDTH / BLOCKS) + thread;
    const bool attends = blockIdx.x < HEADS, has_residual = thread < WIDTH / BLOCKS;
    for (int page = thread; page <= position / PAGE; page += THREADS) shared.pages[page] = pages[page];
    if (thread < DIM) shared.angles[thread] = angles[position * DIM + thread];
    float residual = has_residual ? unpack(x[own]).x : 0;
    meet();
    int stage = 0;
#pragma unroll 1
    for (int number = 0; number < layer_count; number++, messages++, cache += layer_chunks) {
        const Layer &layer = shared.layers[number];
        for (int line = thread; attends && line < 4 * position; line += THREADS)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(key_of(cache, line / 4) + line % 2 * 8 + line / 2 % 2 * TO_VALUE));
        float y = multiply<MERGED, WIDTH>(number ? messages[-1].out : x, number, layer.attention_norm, eps, stage);
        if (thread < MERGED / BLOCKS) send(messages->qkv + blockIdx.x * (MERGED / BLOCKS) + thread, y);
        if (attends) attend(layer, *messages, cache, position, eps);
        y = multiply<WIDTH, MIXED>(messages->mixed, true, nullptr, eps, stage);
        if (has_residual) residual = send(messages->middle + own, residual + y);
        y = multiply<2 * INNER, WIDTH>(messages->middle, true, layer.mlp_norm, eps, stage);
        const float up = __shfl_down_sync(~0u, y, 1);
        if (thread < 2 * INNER / BLOCKS && thread % 2 == 0)
            send(messages->inner + blockIdx.x * (INNER / BLOCKS) + thread / 2, y / (1 + __expf(-y)) * up);
        y = multiply<WIDTH, INNER>(messages->inner, true, nullptr, eps, stage);
        if (has_residual) residual = send((number + 1 < layer_count ? messages->out : x) + own, residual + y);
    }
}
