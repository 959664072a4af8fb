/* The primitives for Cython, as GCC and Clang vectors: one build for each REAL_BITS and
   instruction set. _loops/primitives.py is the same list for Numba, and says what each does. */
#include <stdint.h>
#include <string.h>

#undef CYTHON_INLINE /* Make `inline` an order rather than a hint. */
#define CYTHON_INLINE inline __attribute__((always_inline))

#if REAL_BITS == 32
typedef float real;
typedef int32_t real_bits;
#define BY_PRECISION(float32, float64) float32
#else
typedef double real;
typedef int64_t real_bits;
#define BY_PRECISION(float32, float64) float64
#endif

#if defined __aarch64__
#include <arm_neon.h>
#define VECTOR_BYTES 16
#define REGISTERS 32
#define NATIVE(name) BY_PRECISION(v##name##q_f32, v##name##q_f64)
#define vec_fma(a, b, c) NATIVE(fma)(c, a, b)
#define vec_nonzero_lanes(v) BY_PRECISION( \
    vaddvq_s32((int32x4_t)((v) != 0) & (int32x4_t){1, 2, 4, 8}), \
    vaddvq_s64((int64x2_t)((v) != 0) & (int64x2_t){1, 2}))
#elif defined __AVX512F__
#define VECTOR_BYTES 64
#define REGISTERS 32
#define NATIVE(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#define vec_fma NATIVE(fmadd)
#define vec_nonzero_lanes(v) \
    BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(v, (vec){0}, _CMP_NEQ_UQ)
#elif defined __AVX2__
#define VECTOR_BYTES 32
#define REGISTERS 16
#define NATIVE(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#define vec_fma NATIVE(fmadd)
#define vec_nonzero_lanes(v) NATIVE(movemask)((vec)((v) != 0))
#else
#define VECTOR_BYTES 16
#define REGISTERS 16
#define NATIVE(name) BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)
#define vec_fma(a, b, c) ((a) * (b) + (c))
#define vec_nonzero_lanes(v) NATIVE(movemask)((vec)((v) != 0))
#endif

#ifdef __x86_64__
#include <immintrin.h>
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") \
    && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
#define HAS_AVX512 (HAS_AVX2 && __builtin_cpu_supports("avx512f"))
#define cpu_pause _mm_pause
#define get_float_mode _mm_getcsr
#define set_float_mode _mm_setcsr
#define vec_maximum NATIVE(max)
#define vec_minimum NATIVE(min)
#else
#define HAS_AVX2 0
#define HAS_AVX512 0
#define cpu_pause() __asm__ volatile("yield")
#define get_float_mode() 0
#define set_float_mode(mode) ((void)(mode))
#define vec_maximum(a, b) vec_if_less(b, a, a, b)
#define vec_minimum(a, b) vec_if_less(a, b, a, b)
#endif

#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_core SwitchToThread
#else
#include <sched.h>
#define yield_core sched_yield
#endif

#define LANES (VECTOR_BYTES * 8 / REAL_BITS)
#define LINE_REALS (512 / REAL_BITS)
#define FLOAT32 (REAL_BITS == 32)
#define LANES_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))
typedef LANES_OF(real) vec;
typedef LANES_OF(real_bits) vec_bits;
typedef LANES_OF(int32_t) vec_int32;

#if LANES == 2
#define EACH_PAIR(f, i) f(i)
#elif LANES == 4
#define EACH_PAIR(f, i) f(i), f(i + 1)
#elif LANES == 8
#define EACH_PAIR(f, i) f(i), f(i + 1), f(i + 2), f(i + 3)
#else
#define EACH_PAIR(f, i) f(i), f(i + 1), f(i + 2), f(i + 3), f(i + 4), f(i + 5), f(i + 6), f(i + 7)
#endif
#define ZIPPED(i) i, i + LANES
#define EVENS(i) 4 * (i), 4 * (i) + 2
#define ODDS(i) 4 * (i) + 1, 4 * (i) + 3
#define COUNTED(i) 2 * (i), 2 * (i) + 1
#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vec_bits){__VA_ARGS__})
#endif

#define READ(type, at) ({ LANES_OF(type) v_; memcpy(&v_, at, sizeof v_); v_; })
#define CONVERT __builtin_convertvector
#define vec_load(at) READ(real, at)
#define vec_load_float32(at) CONVERT(READ(float, at), vec)
#define vec_load_float64(at) CONVERT(READ(double, at), vec)
/* GCC widens small integers one at a time unless it is given the instruction. */
#if defined __AVX2__ && LANES >= 4
#define WIDEN(type, name, at) ({ __m128i v_ = {0}; memcpy(&v_, at, LANES * sizeof(type)); \
    CONVERT((vec_int32)WIDENER(name)(v_), vec); })
#if LANES == 16
#define WIDENER(name) _mm512_cvt##name##_epi32
#define vec_load_uint16(at) \
    CONVERT((vec_int32)_mm512_cvtepu16_epi32((__m256i)READ(uint16_t, at)), vec)
#elif LANES == 8
#define WIDENER(name) _mm256_cvt##name##_epi32
#else
#define WIDENER(name) _mm_cvt##name##_epi32
#endif
#else
#define WIDEN(type, name, at) CONVERT(CONVERT(READ(type, at), vec_int32), vec)
#endif
#define vec_load_uint8(at) WIDEN(uint8_t, epu8, at)
#ifndef vec_load_uint16
#define vec_load_uint16(at) WIDEN(uint16_t, epu16, at)
#endif

typedef vec unaligned_vec __attribute__((aligned(sizeof(real))));
#define vec_store(at, v) (*(unaligned_vec *)(at) = (v))
#if defined __AVX512F__
#define vec_load_first(at, n) NATIVE(maskz_loadu)((1 << (n)) - 1, at)
#define vec_store_first(at, v, n) NATIVE(mask_storeu)(at, (1 << (n)) - 1, v)
#elif defined __AVX2__
#define FIRST(n) (__m256i)((vec_bits){EACH_PAIR(COUNTED, 0)} < (real_bits)(n))
#define vec_load_first(at, n) NATIVE(maskload)(at, FIRST(n))
#define vec_store_first(at, v, n) NATIVE(maskstore)(at, FIRST(n), v)
#else
#define vec_load_first(at, n) ({ vec v_ = {0}; memcpy(&v_, at, (n) * sizeof(real)); v_; })
#define vec_store_first(at, v, n) ({ vec v_ = (v); memcpy(at, &v_, (n) * sizeof(real)); })
#endif

static CYTHON_INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
#ifdef __AVX512F__
    return NATIVE(mask_blend)(
        BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_LT_OQ), otherwise, then);
#else
    vec_bits less = (vec_bits)(a < b);
    return (vec)((less & (vec_bits)then) | (~less & (vec_bits)otherwise));
#endif
}

#define MANTISSA_BITS BY_PRECISION(23, 52)
#define vec_splat(x) ((real)(x) - (vec){0}) /* x - 0 folds to x; x + 0 does not, for x = -0. */
#define vec_sqrt NATIVE(sqrt)
#define vec_shift_into_exponent(v) ((vec)((vec_bits)(v) << MANTISSA_BITS))
#define vec_biased_exponent(v) CONVERT(CONVERT((vec_bits)(v) >> MANTISSA_BITS, vec_int32), vec)
#define vec_zip_low(a, b) SHUFFLE(a, b, EACH_PAIR(ZIPPED, 0))
#define vec_zip_high(a, b) SHUFFLE(a, b, EACH_PAIR(ZIPPED, LANES / 2))
#define vec_even_lanes(a, b) SHUFFLE(a, b, EACH_PAIR(EVENS, 0))
#define vec_odd_lanes(a, b) SHUFFLE(a, b, EACH_PAIR(ODDS, 0))
#define vec_registers() ((vec[32]){{0}}) /* Lives until the enclosing C block ends. */

#define copy_pair(target, source) memcpy(target, source, 2 * sizeof(real))
#define is_given(pointer) ((pointer) != 0)
#define prefetch_line(at) __builtin_prefetch(at, 0, 2)
#define fetch_line(at) __builtin_prefetch(at, 0, 3)
#define counter_read(at) __atomic_load_n(at, __ATOMIC_ACQUIRE)
#define counter_increment(at) __atomic_fetch_add(at, 1, __ATOMIC_ACQ_REL)
