# cython: language_level=3, infer_types=True, cdivision=True
"""The Cython backend's entry points: the primitives, then the shared loops."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t

ctypedef int64_t Int

cdef extern from "_primitives.h" nogil:
    ctypedef double Real "real"
    ctypedef long double Vec "vec"  # Posing as a number lets + - * / pass through to C.
    const Int LANES, LINE_REALS, REGISTERS
    const bint FLOAT32, HAS_AVX2, HAS_AVX512

    Vec load "vec_load"(Real* at)
    Vec load_first "vec_load_first"(Real* at, Int count)
    Vec load_uint8 "vec_load_uint8"(unsigned char* at)
    Vec load_uint16 "vec_load_uint16"(unsigned char* at)
    Vec load_float32 "vec_load_float32"(unsigned char* at)
    Vec load_float64 "vec_load_float64"(unsigned char* at)
    void store "vec_store"(Real* at, Vec v)
    void store_first "vec_store_first"(Real* at, Vec v, Int count)
    void copy_pair(Real* target, Real* source)
    void prefetch "prefetch_line"(unsigned char* at)
    void fetch "fetch_line"(Real* at)

    Vec splat "vec_splat"(Real x)
    Vec fma "vec_fma"(Vec a, Vec b, Vec c)
    Vec sqrt "vec_sqrt"(Vec v)
    Vec maximum "vec_maximum"(Vec a, Vec b)
    Vec minimum "vec_minimum"(Vec a, Vec b)
    Vec if_less "vec_if_less"(Vec a, Vec b, Vec then, Vec otherwise)
    Vec shift_into_exponent "vec_shift_into_exponent"(Vec v)
    Vec biased_exponent "vec_biased_exponent"(Vec v)
    Vec zip_low "vec_zip_low"(Vec a, Vec b)
    Vec zip_high "vec_zip_high"(Vec a, Vec b)
    Vec even_lanes "vec_even_lanes"(Vec a, Vec b)
    Vec odd_lanes "vec_odd_lanes"(Vec a, Vec b)
    Vec* registers "vec_registers"()

    Int nonzero_lanes "(int64_t)vec_nonzero_lanes"(Vec v)
    Int as_int "(int64_t)"(Real x)
    Int lowest_bit "__builtin_ctzll"(Int word)
    Int count_bits "__builtin_popcountll"(Int word)

    bint given "is_given"(void* pointer)
    Int* as_ints "(int64_t *)"(Real* pointer)
    Real* as_reals "(real *)"(unsigned char* pointer)
    unsigned char* as_bytes "(unsigned char *)"(void* pointer)

    Int atomic_read "counter_read"(Int* at)
    Int atomic_increment "counter_increment"(Int* at)
    void pause "cpu_pause"()
    int yield_core()
    Int get_float_mode()
    void set_float_mode(Int mode)

ctypedef Real* Reals
ctypedef double* Doubles
ctypedef Int* Ints
ctypedef int32_t* Int32s
ctypedef unsigned char* Bytes

include "loops.pxi"  # The build writes this from _layout.py and _loops/.


cdef inline Product as_product(Reals pointer) noexcept nogil:
    return <Product>pointer


cdef void enter(Int job) noexcept nogil:
    run_job(<Job>job)


lanes = LANES
entry = <size_t>&enter
runnable = {"avx512": HAS_AVX512, "avx2": HAS_AVX2}


def address(array):
    """Return the address of an array's first element."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    first = <size_t>view.buf
    PyBuffer_Release(&view)
    return first


def run(size_t job):
    """Do one thread's share of the Job at this address."""
    with nogil:
        run_job(<Job>job)
