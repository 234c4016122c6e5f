#pragma once
#include <sycl/sycl.hpp>
#include <vector>

long long dot_with_usm(sycl::queue& queue, const std::vector<int>& x, const std::vector<int>& y);
