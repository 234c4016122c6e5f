#ifndef EASING_H
#define EASING_H

#define STEEPNESS 4.0f

float ease_out(float t);

#endif
