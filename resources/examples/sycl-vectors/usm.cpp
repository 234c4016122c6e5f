#include "vectors.hpp"

// With unified shared memory, the program orders its own copies.
long long dot_with_usm(sycl::queue& queue, const std::vector<int>& x, const std::vector<int>& y) {
  const size_t n = x.size();
  int* a = sycl::malloc_device<int>(n, queue);
  int* b = sycl::malloc_device<int>(n, queue);
  const std::vector copies{queue.copy(x.data(), a, n), queue.copy(y.data(), b, n)};
  auto multiplied = queue.parallel_for<class multiply>(sycl::range(n), copies, [=](sycl::id<1> i) { a[i] *= b[i]; });
  std::vector<int> products(n);
  queue.copy(a, products.data(), n, multiplied).wait_and_throw();
  sycl::free(a, queue);
  sycl::free(b, queue);

  long long sum = 0;
  for (int product : products) sum += product;
  return sum;
}
