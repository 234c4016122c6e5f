#ifndef ACTIVATIONS_H
#define ACTIVATIONS_H

// Defined in activations.cl, and found when the program is linked.
float sigmoid(float x);
float swish(float x, float beta);

#endif
