// NaN wins, unless it is ignored. Then the result is NaN only if every value is.
#if FLOATING
#define LOWEST(ignore_nan) ((ignore_nan) ? NAN : -INFINITY)
float larger(float a, float b, int ignore_nan) {
    return !ignore_nan && (isnan(a) || isnan(b)) ? NAN : fmax(a, b);
}
#else
#define LOWEST(ignore_nan) INT_MIN
int larger(int a, int b, int ignore_nan) { return max(a, b); }
#endif
