/* Makes an OpenCL program from the image in this executable that suits a device. */
#ifndef HEDDLE_LOADER_H
#define HEDDLE_LOADER_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { HEDDLE_SPIRV, HEDDLE_PTX, HEDDLE_AMD } heddle_format;

typedef struct {
    heddle_format format;
    char target[32]; /* "spirv64", "sm_90", "gfx90a" */
    const unsigned char *data;
    size_t size;
} heddle_image;

/* The images in the order of `offload`, and NULL past the last. */
const heddle_image *heddle_image_at(size_t index);

/* The device's own image if there is one, else SPIR-V if its driver takes that, else NULL. */
const heddle_image *heddle_image_for(cl_device_id device);

/* A device that has an image, a GPU before any other. NULL if there is none. */
cl_device_id heddle_find_device(void);

/* The built program, for the caller to release. NULL on failure. */
cl_program heddle_load_program(cl_context context, cl_device_id device);

/* Why this thread's last heddle_find_device or heddle_load_program gave NULL. */
const char *heddle_error(void);

#ifdef __cplusplus
}
#endif
#endif
