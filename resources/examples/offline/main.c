#include <heddle_loader.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "easing.h"

enum { N = 4096 };

static void check(cl_int status, const char *doing) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d while %s\n", status, doing);
        exit(1);
    }
}

static void require(const void *found) {
    if (!found) {
        fprintf(stderr, "%s\n", heddle_error());
        exit(1);
    }
}

int main(void) {
    static float result[N];
    const size_t size = N;
    const float gain = 2.0f;
    cl_int status;

    cl_device_id device = heddle_find_device();
    require(device);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making the context");
    cl_program program = heddle_load_program(context, device);
    require(program);
    printf("Loaded the %s image\n", heddle_image_for(device)->target);

    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making the queue");
    cl_mem t = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof result, NULL, &status);
    check(status, "making a buffer");
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof result, NULL, &status);
    check(status, "making a buffer");
    cl_kernel ramp = clCreateKernel(program, "ramp", &status);
    check(status, "finding ramp");
    cl_kernel fade = clCreateKernel(program, "fade", &status);
    check(status, "finding fade");

    check(clSetKernelArg(ramp, 0, sizeof t, &t), "setting t");
    check(clSetKernelArg(fade, 0, sizeof t, &t), "setting t");
    check(clSetKernelArg(fade, 1, sizeof out, &out), "setting out");
    check(clSetKernelArg(fade, 2, sizeof gain, &gain), "setting gain");
    check(clEnqueueNDRangeKernel(queue, ramp, 1, NULL, &size, NULL, 0, NULL, NULL), "starting ramp");
    check(clEnqueueNDRangeKernel(queue, fade, 1, NULL, &size, NULL, 0, NULL, NULL), "starting fade");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL), "reading");

    int right = 0;
    double sum = 0;
    for (int i = 0; i < N; i++) {
        right += fabs(result[i] - gain * (1 - exp(-STEEPNESS * i / N))) < 1e-5;
        sum += result[i];
    }
    printf("%d of %d values are right; their sum is %.1f\n", right, N, sum);

    clReleaseKernel(fade);
    clReleaseKernel(ramp);
    clReleaseMemObject(out);
    clReleaseMemObject(t);
    clReleaseCommandQueue(queue);
    clReleaseProgram(program);
    clReleaseContext(context);
    return right != N;
}
