#include "easing.h"

float ease_out(float t) {
    return 1.0f - exp(-STEEPNESS * t);
}
