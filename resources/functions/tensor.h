// IN_T and OUT_T are the types of the input and the output. FLOATING is 1 if they are float.
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define GROUP_OF(items) __attribute__((reqd_work_group_size(items, 1, 1)))
#if FLOATING
#define ACC_T float
#define CENTRED(value, zero_point) (value)
#else
#define ACC_T int
#define CENTRED(value, zero_point) ((value) - (zero_point))
#endif
