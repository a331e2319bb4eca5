// AVX-512's instructions on masks that have a bit for each lane. Only routines for that target use them.
#define FUT_FROM_BITS(size, vector, bits) \
  (__extension__({ \
    vector lanes; \
    __asm__("vpmovm2" #size " %1, %0" : "=v"(lanes) : "k"(bits)); \
    lanes; \
  }))
#define FUT_TO_BITS(size, integer, mask) \
  (__extension__({ \
    integer bits; \
    __asm__("vpmov" #size "2m %1, %0" : "=k"(bits) : "v"(mask)); \
    bits; \
  }))
// With any value that starts in a general register, GCC keeps a variable there.
#define FUT_AS_BITS(to, bits) __asm__("" : "=k"(to) : "0"(bits))
#define FUT_COMPARE(instruction, relation, to, a, b) \
  __asm__(#instruction " $" #relation ", %2, %1, %0" : "=k"(to) : "v"(a), "v"(b))
#define FUT_BLEND(instruction, to, bits, a, b) \
  __asm__(#instruction " %1, %2, %0%{%3%}" : "=v"(to) : "v"(a), "v"(b), "Yk"(bits))
#define FUT_ON_BITS(instruction, to, a, b) __asm__(#instruction " %2, %1, %0" : "=k"(to) : "k"(a), "k"(b))
#define FUT_NOT_BITS(size, to, bits) __asm__("knot" #size " %1, %0" : "=k"(to) : "k"(bits))
#define FUT_UPPER_BITS(size, to, bits, half) __asm__("kshiftr" #size " $" #half ", %1, %0" : "=k"(to) : "k"(bits))
#define FUT_ANY_BITS(size, any, bits) __asm__("kortest" #size " %1, %1" : "=@ccnz"(any) : "k"(bits))
#define FUT_COMPRESS(size, to, bits, x) __asm__("vpcompress" #size " %1, %0%{%2%}%{z%}" : "=v"(to) : "v"(x), "Yk"(bits))

// AddressSanitizer doesn't see the accesses of inline assembly.
#if FUT_CHECKS_ADDRESSES
#define FUT_EACH_SET(bits, x) \
  for (uint64_t lane = 0, set = bits; lane < sizeof(x) / sizeof(x)[0]; lane++) \
    if (set >> lane & 1)
#define FUT_LOAD_MASKED(width, address, bits, to) \
  to = (__typeof__(to)){0}; \
  FUT_EACH_SET(bits, to) to[lane] = address[lane]
#define FUT_STORE_MASKED(width, address, bits, x) FUT_EACH_SET(bits, x) address[lane] = (x)[lane]
#define FUT_GATHER(sizes, address, offsets, bits, to) \
  to = (__typeof__(to)){0}; \
  FUT_EACH_SET(bits, to) to[lane] = address[(offsets)[lane]]
#define FUT_GATHER_NARROW(sizes, address, offsets, bits, to) FUT_GATHER(sizes, address, offsets, bits, to)
#define FUT_SCATTER(sizes, address, offsets, bits, x) FUT_EACH_SET(bits, x) address[(offsets)[lane]] = (x)[lane]
#else
#define FUT_LOAD_MASKED(width, address, bits, to) \
  __asm__("vmovdqu" #width " (%1), %0%{%2%}%{z%}" : "=v"(to) : "r"(address), "Yk"(bits) : "memory")
#define FUT_STORE_MASKED(width, address, bits, x) \
  __asm__ volatile("vmovdqu" #width " %0, (%1)%{%2%}" : : "v"(x), "r"(address), "Yk"(bits) : "memory")
// These two clear their mask as they go. Clang misnames the low part of a register above the 16th, so all is zeroed.
#define FUT_GATHER(sizes, address, offsets, bits, to) \
  do { \
    __auto_type left = bits; \
    __asm__("vpxord %0, %0, %0; vpgather" #sizes " (%2, %3, %c4), %0%{%1%}" \
            : "=&v"(to), "+Yk"(left) \
            : "r"(address), "v"(offsets), "n"(sizeof *address) \
            : "memory"); \
  } while (0)
// An element of 8 or 16 bits comes out of the aligned word that it is in, which is all in one page.
#define FUT_GATHER_NARROW(sizes, address, offsets, bits, to) \
  do { \
    int64_t skew = (int64_t)((uintptr_t)address & 3); \
    const uint32_t *words = (const uint32_t *)((uintptr_t)address - (uintptr_t)skew); \
    __auto_type bytes = (sizeof *address == 2 ? offsets + offsets : offsets) + skew; \
    FUT_GATHER(qd, words, bytes >> 2, bits, to); \
    to >>= (__builtin_convertvector(bytes, __typeof__(to)) & 3) << 3; \
  } while (0)
#define FUT_SCATTER(sizes, address, offsets, bits, x) \
  do { \
    __auto_type left = bits; \
    __asm__ volatile("vpscatter" #sizes " %1, (%2, %3, %c4)%{%0%}" \
                     : "+Yk"(left) \
                     : "v"(x), "r"(address), "v"(offsets), "n"(sizeof *address) \
                     : "memory"); \
  } while (0)
#endif
