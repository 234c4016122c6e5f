#define _GNU_SOURCE /* memmem */
#include "heddle_loader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IMAGES = 256, MAX_PLATFORMS = 32, MAX_DEVICES = 64 };
enum { NVIDIA_MAJOR = 0x4000, NVIDIA_MINOR = 0x4001 }; /* cl_nv_device_attribute_query */

static heddle_image images[MAX_IMAGES];
static size_t image_count;
static _Thread_local char error[4096];

static void say(const char *format, ...) {
    size_t used = strlen(error);
    va_list values;
    va_start(values, format);
    vsnprintf(error + used, sizeof error - used, format, values);
    va_end(values);
}

const char *heddle_error(void) { return error; }

const heddle_image *heddle_image_at(size_t index) { return index < image_count ? &images[index] : NULL; }

/* The wrapper passes on no names, so the target is read from the image, after `marker`. */
static int read_target(heddle_image *image, const char *marker) {
    const unsigned char *at = memmem(image->data, image->size, marker, strlen(marker));
    if (!at) return 0;
    at += strlen(marker);
    for (size_t n = 0; n + 1 < sizeof image->target && at + n < image->data + image->size; n++) {
        if (!isalnum(at[n]) && at[n] != '_') break;
        image->target[n] = (char)at[n];
    }
    return 1;
}

/* What llvm-offload-wrapper's constructor hands over, before main. */
struct wrapped_image { const unsigned char *start, *end; void *entries_begin, *entries_end; };
struct wrapped_binary { int count; const struct wrapped_image *images; };

void __tgt_register_lib(const struct wrapped_binary *binary) {
    for (int i = 0; i < binary->count && image_count < MAX_IMAGES; i++) {
        const struct wrapped_image *each = &binary->images[i];
        heddle_image image = {HEDDLE_SPIRV, "", each->start, (size_t)(each->end - each->start)};
        if (image.size < 4) continue;
        if (!memcmp(image.data, "\x03\x02\x23\x07", 4)) {
            strcpy(image.target, "spirv64");
        } else {
            image.format = memcmp(image.data, "\177ELF", 4) ? HEDDLE_PTX : HEDDLE_AMD;
            if (!read_target(&image, image.format == HEDDLE_PTX ? "\n.target " : "amdgcn-amd-amdhsa--")) continue;
        }
        images[image_count++] = image;
    }
}

void __tgt_unregister_lib(const struct wrapped_binary *binary) { (void)binary; }

static void device_text(cl_device_id device, cl_device_info what, char *text, size_t size) {
    if (clGetDeviceInfo(device, what, size, text, NULL) != CL_SUCCESS) text[0] = 0;
}

/* 0 where the device cannot run the image. More is better. */
static long fit(const heddle_image *image, cl_device_id device) {
    char text[1024];
    if (image->format == HEDDLE_SPIRV) {
        device_text(device, CL_DEVICE_IL_VERSION, text, sizeof text);
        return strstr(text, "SPIR-V") != NULL;
    }
    if (image->format == HEDDLE_AMD) { /* ROCm names a device like "gfx90a:sramecc+:xnack-" */
        device_text(device, CL_DEVICE_NAME, text, sizeof text);
        text[strcspn(text, ":")] = 0;
        return strcmp(text, image->target) ? 0 : 2;
    }
    cl_uint major = 0, minor = 0;
    if (clGetDeviceInfo(device, NVIDIA_MAJOR, sizeof major, &major, NULL) != CL_SUCCESS ||
        clGetDeviceInfo(device, NVIDIA_MINOR, sizeof minor, &minor, NULL) != CL_SUCCESS)
        return 0;
    /* PTX runs on later processors too: within its family for sm_100f, and on no other for sm_90a. */
    char *suffix;
    long has = major * 10 + minor, needs = strtol(image->target + strlen("sm_"), &suffix, 10);
    if (needs > has || (*suffix == 'a' && needs != has) || (*suffix == 'f' && needs / 10 != has / 10)) return 0;
    return 2 * needs + (*suffix != 0);
}

const heddle_image *heddle_image_for(cl_device_id device) {
    const heddle_image *best = NULL;
    long best_fit = 0;
    for (size_t i = 0; i < image_count; i++) {
        long each = fit(&images[i], device);
        if (each > best_fit) best = &images[i], best_fit = each;
    }
    return best;
}

static void say_images(void) {
    say(" This program has images for:");
    for (size_t i = 0; i < image_count; i++) say(" %s", images[i].target);
    say(".");
}

static void say_unsuited(cl_device_id device) {
    char name[1024];
    device_text(device, CL_DEVICE_NAME, name, sizeof name);
    say("%sNo image suits %s.", error[0] ? " " : "", name);
}

cl_device_id heddle_find_device(void) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_device_id devices[MAX_DEVICES], found = NULL;
    cl_uint platform_count = 0, device_count = 0;
    error[0] = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &device_count)) continue;
        for (cl_uint d = 0; d < device_count && d < MAX_DEVICES; d++) {
            cl_device_type type = 0;
            clGetDeviceInfo(devices[d], CL_DEVICE_TYPE, sizeof type, &type, NULL);
            if (!heddle_image_for(devices[d])) say_unsuited(devices[d]);
            else if (type & CL_DEVICE_TYPE_GPU) return devices[d];
            else if (!found) found = devices[d];
        }
    }
    if (!error[0]) say("There is no OpenCL device.");
    say_images();
    return found;
}

static void say_build_log(cl_program program, cl_device_id device) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL)) say("\n%s", log);
    free(log);
}

cl_program heddle_load_program(cl_context context, cl_device_id device) {
    const heddle_image *image = heddle_image_for(device);
    error[0] = 0;
    if (!image) {
        say_unsuited(device);
        say_images();
        return NULL;
    }
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_program program = NULL;
    unsigned char *copy = calloc(image->size + 1, 1); /* NVIDIA reads PTX up to a zero byte */
    if (copy) {
        const unsigned char *data = memcpy(copy, image->data, image->size);
        size_t size = image->size + (image->format == HEDDLE_PTX);
        program = image->format == HEDDLE_SPIRV
                      ? clCreateProgramWithIL(context, data, size, &status)
                      : clCreateProgramWithBinary(context, 1, &device, &size, &data, NULL, &status);
        free(copy);
    }
    if (status == CL_SUCCESS) status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (status == CL_SUCCESS) return program;
    say("The driver refused the %s image, with error %d.", image->target, status);
    if (program) {
        say_build_log(program, device);
        clReleaseProgram(program);
    }
    return NULL;
}
