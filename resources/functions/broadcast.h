// Where an element of the output lies in a and in b. Axes go innermost first, and unused ones have size 1.
// An input that repeats along an axis has the step 0 there.
int2 sources(int at, int8 sizes, int8 a_steps, int8 b_steps) {
    if (sizes.s1 == 1) return at * (int2)(a_steps.s0, b_steps.s0);
    int2 found = 0;
    for (; sizes.s0 > 1; sizes = sizes.s12345677, a_steps = a_steps.s12345677, b_steps = b_steps.s12345677) {
        found += at % sizes.s0 * (int2)(a_steps.s0, b_steps.s0);
        at /= sizes.s0;
    }
    return found;
}
