// Programs that exercise memory, control flow and calls. Each is a function of
// one lane, and is compiled both as a kernel and for the host.

#include <stdint.h>

#ifdef __AMDGPU__
#define GLOBAL __attribute__((address_space(1)))
#define SHARED                                                                 \
  static __attribute__((address_space(3), loader_uninitialized, aligned(16)))
#define ENTRY(name)                                                            \
  __attribute__((amdgpu_kernel)) void name(                                    \
      GLOBAL uint64_t *restrict out, GLOBAL const uint32_t *restrict in) {     \
    unsigned lane = __builtin_amdgcn_workitem_id_x();                          \
    out[lane] =                                                                \
        name##Lane(lane, (const uint32_t *)in, (uint64_t *)out + LANES);       \
  }
#else
#define SHARED static __attribute__((aligned(16)))
#define ENTRY(name)                                                            \
  void name(uint64_t *out, const uint32_t *in) {                               \
    for (unsigned lane = 0; lane < LANES; ++lane)                              \
      out[lane] = name##Lane(lane, in, out + LANES);                           \
  }
#endif

// `in` has 1024 random words, and `more` 1024 zeros that are compared too.
#define LANES 100
#define PROGRAM(name)                                                          \
  static inline uint64_t name##Lane(unsigned, const uint32_t *, uint64_t *);   \
  ENTRY(name)                                                                  \
  static inline uint64_t name##Lane(unsigned lane, const uint32_t *in,         \
                                    uint64_t *more)

#define VECTOR(Element, count) Element __attribute__((ext_vector_type(count)))
#define NOINLINE __attribute__((noinline))

static inline uint64_t mix(uint64_t hash, uint64_t value) {
  return hash * 1000003 + value;
}

PROGRAM(divergent_loops) {
  uint64_t hash = 0;
  for (uint32_t n = in[lane] % 1000 + 1; n != 1 && hash % 97 != 5;) {
    n = n % 2 ? 3 * n + 1 : n / 2;
    if (n % 5 == 0)
      continue;
    switch (n % 7) {
    case 0:
      hash = mix(hash, in[n % 1024]);
      break;
    case 1:
      more[lane] += n;
      break;
    case 4:
      hash ^= n;
      break;
    default:
      hash += in[0] % 3 ? 11 : lane;
    }
  }
  return hash;
}

PROGRAM(constant_tables) {
  static const int16_t shorts[] = {3, -1, 4, -1000, 5, 9, -2};
  static const uint64_t longs[] = {1ull << 40, 17, ~0ull, 123456789012345};
  static const char *const words[] = {"wave", "lane", "grid"};
  return mix(mix(shorts[in[lane] % 7] + shorts[in[0] % 7], longs[in[1] % 4]),
             words[lane % 3][in[lane] % 4]);
}

// Stores to and loads from `place` at random indices.
#define SHUFFLE_THROUGH(place, Element, count)                                 \
  for (unsigned i = 0; i < count; ++i)                                         \
    place[i] = (Element)in[lane + i];                                          \
  for (unsigned i = 0; i < 5; ++i)                                             \
  place[in[lane + i] % count] = place[in[lane + 9 + i] % count] + (Element)1

#define THROUGH_MEMORY(Element, name)                                          \
  PROGRAM(private_##name) {                                                    \
    Element array[77];                                                         \
    SHUFFLE_THROUGH(array, Element, 77);                                       \
    return hashBytes(array, sizeof(array));                                    \
  }                                                                            \
  PROGRAM(shared_##name) {                                                     \
    SHARED Element arrays[LANES][6];                                           \
    SHUFFLE_THROUGH(arrays[lane], Element, 6);                                 \
    return hashBytes((const void *)arrays[lane], sizeof(arrays[0]));           \
  }                                                                            \
  PROGRAM(global_##name) {                                                     \
    Element *array = (Element *)more + lane * 5;                               \
    SHUFFLE_THROUGH(array, Element, 5);                                        \
    return 0;                                                                  \
  }

// Not being inlined, it reaches every kind of memory through flat addresses.
NOINLINE static uint64_t hashBytes(const void *bytes, unsigned size) {
  uint64_t hash = 0;
  for (unsigned i = 0; i < size; ++i)
    hash = mix(hash, ((const int8_t *)bytes)[i]);
  return hash;
}

typedef VECTOR(uint16_t, 2) Short2;
typedef VECTOR(uint32_t, 4) Int4;
THROUGH_MEMORY(int8_t, bytes)
THROUGH_MEMORY(int16_t, shorts)
THROUGH_MEMORY(uint32_t, words)
THROUGH_MEMORY(uint64_t, longs)
THROUGH_MEMORY(Int4, vectors)

// Halves of registers go to and from LDS, and words a fixed distance apart.
PROGRAM(shared_pieces) {
  SHARED uint16_t shorts[2][LANES];
  SHARED uint8_t bytes[2][LANES];
  SHARED uint32_t words[3][128];
  SHARED uint64_t longs[3][128];
  shorts[0][lane] = in[lane] >> 16;
  bytes[0][lane] = in[lane] >> 16;
  ((uint16_t *)more)[lane] = in[lane + 1] >> 16;
  for (unsigned i = 0; i < 3; ++i)
    words[i][lane] = longs[i][lane] = (uint64_t)in[lane + i] * in[i];
  __asm__ volatile("" ::: "memory");
  Short2 pair = {shorts[0][lane], (int8_t)bytes[0][lane]};
  return mix(mix(__builtin_bit_cast(uint32_t, pair *pair),
                 words[0][lane] ^ words[2][lane]),
             longs[0][lane] - longs[2][lane]);
}

PROGRAM(indexed_registers) {
  VECTOR(uint32_t, 32) perLane, uniform;
  for (unsigned i = 0; i < 32; ++i) {
    perLane[i] = in[lane + i];
    uniform[i] = in[i];
  }
  for (unsigned i = 0; i < 3; ++i) {
    perLane[in[40 + i] % 32] = perLane[in[lane + i] % 32] + 1;
    uniform[in[50 + i] % 32] = uniform[in[60 + i] % 32] + 1;
  }
  uint64_t hash = 0;
  for (unsigned i = 0; i < 32; ++i)
    hash = mix(hash, perLane[i] ^ uniform[i]);
  return hash;
}

// More values are live than there are registers.
PROGRAM(spills) {
  uint32_t perLane[150], uniform[120];
#pragma unroll
  for (unsigned i = 0; i < 150; ++i)
    perLane[i] = in[lane + i] + (uniform[i % 120] = in[i + 300]);
  for (unsigned round = in[0] % 3; round < 4; ++round) {
#pragma unroll
    for (unsigned i = 0; i < 150; ++i)
      perLane[i] +=
          perLane[(i + 7) % 150] ^ (uniform[i % 120] += uniform[(i + 1) % 120]);
  }
  return perLane[0];
}

NOINLINE static uint64_t fibonacci(unsigned n) {
  return n < 2 ? n : mix(fibonacci(n - 1), fibonacci(n - 2));
}
NOINLINE static uint64_t square(unsigned n) { return n * n; }

PROGRAM(calls) {
  uint64_t (*function)(unsigned) = in[lane] % 2 ? fibonacci : square;
  return function(in[lane] % 9);
}

// Each lane has a word of its own, so that the order of lanes does not matter.
#define UPDATE(operation, place)                                               \
  hash = mix(hash, __scoped_atomic_fetch_##operation(                          \
                       place, (uint64_t)in[lane + __COUNTER__] * in[0],        \
                       __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE));
#define UPDATE_ALL_WAYS(Element, place)                                        \
  *(place) = in[lane];                                                         \
  UPDATE(add, place)                                                           \
  UPDATE(xor, place) UPDATE(min, place) UPDATE(or, place) UPDATE(sub, place)   \
      UPDATE(max, place) UPDATE(and, place) UPDATE(nand, place) hash =         \
          mix(hash, __atomic_exchange_n(place, lane, __ATOMIC_SEQ_CST));       \
  hash = mix(hash, __sync_val_compare_and_swap(place, lane & ~1, 77) + *(place))
#define ATOMICS(Element)                                                       \
  PROGRAM(atomics_##Element) {                                                 \
    SHARED Element shared[LANES];                                              \
    uint64_t hash = 0;                                                         \
    UPDATE_ALL_WAYS(Element, &shared[lane]);                                   \
    UPDATE_ALL_WAYS(Element, (Element *)more + lane);                          \
    return hash;                                                               \
  }
ATOMICS(int16_t)
ATOMICS(int32_t)
ATOMICS(uint32_t)
ATOMICS(int64_t)
ATOMICS(uint64_t)

// All lanes update the same words, in ways whose order does not matter.
PROGRAM(contended_atomics) {
  __atomic_fetch_add(&more[0], in[lane], __ATOMIC_RELAXED);
  __atomic_fetch_max((int32_t *)&more[1], in[lane], __ATOMIC_RELAXED);
  __atomic_fetch_add((float *)&more[2], in[lane] % 100, __ATOMIC_RELAXED);
  __atomic_fetch_add((double *)&more[3], in[lane], __ATOMIC_RELAXED);
  __atomic_fetch_max((double *)&more[4], in[lane], __ATOMIC_RELAXED);
  return 0;
}
