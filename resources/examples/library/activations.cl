#include "activations.h"

float sigmoid(float x)
{
    return 1.0f / (1.0f + exp(-x));
}

float swish(float x, float beta)
{
    return x * sigmoid(beta * x);
}
