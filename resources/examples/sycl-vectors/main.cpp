// Runs one kernel on buffers and one on USM, and checks the result on the host.
#include <cstdio>
#include <cstdlib>

#include "vectors.hpp"

// With buffers, the runtime copies what the accessors ask for.
static void axpy(sycl::queue& queue, int a, const std::vector<int>& x, std::vector<int>& y) {
  sycl::buffer x_buffer(x.data(), sycl::range(x.size()));
  sycl::buffer y_buffer(y.data(), sycl::range(y.size()));
  queue.submit([&](sycl::handler& handler) {
    sycl::accessor in(x_buffer, handler, sycl::read_only);
    sycl::accessor out(y_buffer, handler, sycl::read_write);
    handler.parallel_for<class scale_and_add>(sycl::range(x.size()), [=](sycl::id<1> i) { out[i] += a * in[i]; });
  });
}

int main(int argc, char** argv) try {
  const size_t n = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 65536;
  std::vector<int> x(n), y(n, 1);
  long long expected = 0;
  for (size_t i = 0; i < n; ++i) {
    x[i] = i % 100;
    expected += x[i] * (3 * x[i] + 1);
  }

  sycl::queue queue;
  axpy(queue, 3, x, y);
  const long long dot = dot_with_usm(queue, x, y);
  std::printf("dot product %lld, expected %lld\n", dot, expected);
  return dot != expected;
} catch (const sycl::exception& error) {
  std::fprintf(stderr, "SYCL: %s\n", error.what());
  return 1;
}
