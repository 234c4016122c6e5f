// TOSA's apply_scale_32: value * multiplier / 2^shift, with halves rounded up.
int scaled(int value, int multiplier, int shift, int double_round) {
    long rounding = 1L << (shift - 1);
    if (double_round && shift > 31) rounding += value >= 0 ? 1 << 30 : -(1 << 30);
    return (int)(((long)value * multiplier + rounding) >> shift);
}
