"""The keywords, types and built-ins of the C-family languages."""

from __future__ import annotations

from itertools import product


def _words(text: str) -> frozenset[str]:
    """Split on white space; `a|b+c|` stands for ac, a, bc and b."""
    return frozenset(
        "".join(parts)
        for word in text.split()
        for parts in product(*(choices.split("|") for choices in word.split("+")))
    )


_WIDTHS = "|2|3|4|8|16"
_SCALARS = "char|uchar|short|ushort|int|uint|long|ulong|half|float|double"
_ROUNDING = "|_rte|_rtz|_rtp|_rtn"

C_KEYWORDS = _words("""
    alignas alignof asm auto break case const continue default do else enum extern for goto if inline
    register restrict return sizeof static static_assert struct switch thread_local typedef typeof union
    volatile while true false NULL __attribute__ __restrict+|__ __inline+|__ __asm+|__
    _+Alignas|Alignof|Atomic|Generic|Noreturn|Pragma|Static_assert|Thread_local
""")
C_TYPES = _words("""
    void bool char short int long float double signed unsigned _Bool _Complex _Float16
    size|ssize|ptrdiff|wchar+_t |u+int+8|16|32|64|ptr|max+_t
""")

CPP_KEYWORDS = C_KEYWORDS | _words("""
    and catch class co_+await|return|yield concept const+eval|expr|init const|dynamic|reinterpret|static+_cast
    decltype delete explicit export final friend mutable namespace new noexcept not nullptr operator or
    override private protected public requires template this throw try typeid typename using virtual
""")
CPP_TYPES = C_TYPES | _words("char+8|16|32+_t")

CUDA_KEYWORDS = CPP_KEYWORDS | _words("""
    __+global|device|host|shared|constant|managed|forceinline|noinline|launch_bounds|grid_constant+__
""")
CUDA_TYPES = CPP_TYPES | _words("""
    |u+char|short|int|long|longlong+1|2|3|4 float|double+1|2|3|4 dim3 |__+half+|2 __nv_bfloat16
    cuda+Error|Stream|Event+_t
""")
CUDA_BUILTINS = _words("""
    threadIdx blockIdx blockDim gridDim warpSize __syncthreads+|_count|_and|_or __syncwarp __ldg
    __threadfence+|_block|_system __shfl+|_up|_down|_xor+_sync __+all|any|ballot+_sync
    atomic+Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor
""")

OPENCL_KEYWORDS = C_KEYWORDS | _words("""
    |__+kernel|global|local|constant|private|generic|read_only|write_only|read_write pipe vec_step
    reqd_work_group_size work_group_size_hint vec_type_hint
""")
OPENCL_TYPES = C_TYPES | _words(f"""
    {_SCALARS}+{_WIDTHS} image+1d|1d_array|1d_buffer|2d|2d_array|2d_depth|2d_array_depth|3d+_t
    sampler|event|queue|ndrange|clk_event|reserve_id+_t cl_mem_fence_flags memory_+order|scope
    atomic_+int|uint|long|ulong|float|double|flag|size_t|intptr_t|uintptr_t|ptrdiff_t
""")
OPENCL_BUILTINS = _words(f"""
    get_+work_dim|num_groups|group_id|global_offset|enqueued_local_size|num_sub_groups|max_sub_group_size
    get_+global|local+_+id|size|linear_id get_sub_group_+id|size|local_id
    |work_group_|sub_group_+barrier |read_|write_+mem_fence atomic_work_item_fence
    work|sub+_group_+all|any|broadcast work|sub+_group_+reduce|scan_inclusive|scan_exclusive+_+add|min|max
    async_work_group_+|strided_+copy wait_group_events prefetch printf shuffle+|2 enqueue_kernel
    |a+sin|cos|tan+|h|pi atan2+|pi cbrt ceil copysign erf+|c exp+|2|10|m1 fabs fdim floor fma fmax fmin fmod
    fract frexp hypot ilogb ldexp lgamma+|_r log+|2|10|1p|b mad maxmag minmag modf nan nextafter pow+|n|r
    remainder remquo rint rootn round rsqrt sincos sqrt tgamma trunc
    half|native+_+cos|divide|exp|exp2|exp10|log|log2|log10|powr|recip|rsqrt|sin|sqrt|tan
    abs+|_diff add|sub|mad+_sat |r+hadd clamp clz ctz mad|mul+_hi|24 max min rotate upsample popcount
    degrees mix radians |smooth+step sign cross dot |fast_+distance|length|normalize
    is+equal|notequal|greater|greaterequal|less|lessequal|lessgreater|finite|inf|nan|normal|ordered|unordered
    signbit any all |bit+select to_+global|local|private read|write+_pipe
    vload|vstore+2|3|4|8|16 vload+|a+_half+{_WIDTHS} vstore+|a+_half+{_WIDTHS}+{_ROUNDING}
    as_+{_SCALARS}+{_WIDTHS} convert_+{_SCALARS}+{_WIDTHS}+|_sat+{_ROUNDING}
    atom|atomic+_+add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor atomic_init
    atomic_+load|store|exchange|compare_exchange_strong|compare_exchange_weak+|_explicit
    atomic_fetch_+add|sub|or|xor|and|min|max+|_explicit atomic_flag_+test_and_set|clear+|_explicit
    memory_order_+relaxed|acquire|release|acq_rel|seq_cst
    memory_scope_+work_item|sub_group|work_group|device|all_svm_devices
    read|write+_image+f|i|ui|h get_image_+width|height|depth|dim|array_size|channel_order|channel_data_type
    CLK_+LOCAL|GLOBAL|IMAGE+_MEM_FENCE CLK_NORMALIZED_COORDS_+TRUE|FALSE CLK_FILTER_+NEAREST|LINEAR
    CLK_ADDRESS_+NONE|CLAMP|CLAMP_TO_EDGE|REPEAT|MIRRORED_REPEAT
    MAXFLOAT HUGE_VAL+|F INFINITY NAN FLT|DBL|HALF+_+MAX|MIN|EPSILON |U+CHAR|SHRT|INT|LONG+_MAX
    CHAR|SHRT|INT|LONG+_MIN M_+E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|SQRT2|SQRT1_2+|_F
""")
