#include "scale.h"

#include <sycl/sycl.hpp>

void scale(float* values, int n, float factor) {
  sycl::queue queue;
  sycl::buffer buffer(values, sycl::range<1>(n));
  queue.submit([&](sycl::handler& handler) {
    sycl::accessor data(buffer, handler, sycl::read_write);
    handler.parallel_for<class scale_kernel>(sycl::range<1>(n), [=](sycl::id<1> i) { data[i] *= factor; });
  });
}
