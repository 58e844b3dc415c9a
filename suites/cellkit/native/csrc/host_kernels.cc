// The kernels that keep the tests' models on the plug-in's device. Paddle runs others on the CPU.
#include <cstdint>
#include <cstring>
#include <functional>

#include "host_device.h"
#include "paddle/phi/backends/custom/custom_context.h"
#include "paddle/phi/core/kernel_registry.h"

namespace {

using phi::DenseTensor;
using phi::Scalar;

template <typename T>
T* Prepare(const phi::DeviceContext& context, DenseTensor* out) {
  FinishQueuedWork();
  return context.Alloc<T>(out);
}

// Broadcasts `y` over the leading axes of `x`, and in no other way.
template <typename T, typename Operation>
void Elementwise(const phi::DeviceContext& context, const DenseTensor& x, const DenseTensor& y,
                 DenseTensor* out) {
  PD_CHECK(x.numel() == out->numel() && x.numel() % y.numel() == 0, "Unsupported broadcast.");
  T* result = Prepare<T>(context, out);
  for (int64_t i = 0; i < out->numel(); ++i) {
    result[i] = Operation()(x.data<T>()[i], y.data<T>()[i % y.numel()]);
  }
}

template <typename T, typename Context>
void Add(const Context& context, const DenseTensor& x, const DenseTensor& y, DenseTensor* out) {
  Elementwise<T, std::plus<T>>(context, x, y, out);
}

template <typename T, typename Context>
void Multiply(const Context& context, const DenseTensor& x, const DenseTensor& y,
              DenseTensor* out) {
  Elementwise<T, std::multiplies<T>>(context, x, y, out);
}

// Without broadcasting. A gradient that nobody asked for is null.
template <typename T, typename Context>
void MultiplyGrad(const Context& context, const DenseTensor& x, const DenseTensor& y,
                  const DenseTensor& out_grad, int, DenseTensor* x_grad, DenseTensor* y_grad) {
  if (x_grad != nullptr) Multiply<T>(context, out_grad, y, x_grad);
  if (y_grad != nullptr) Multiply<T>(context, out_grad, x, y_grad);
}

// The bias of `scale` became a Scalar in 3.0, the first release with these headers.
#if __has_include("paddle/pir/include/core/value.h")
using Bias = const Scalar&;
#else
using Bias = float;
#endif

// A legacy export ends each output with this operator.
template <typename T, typename Context>
void Scale(const Context& context, const DenseTensor& x, const Scalar& factor, Bias bias,
           bool bias_after_scale, DenseTensor* out) {
  const T slope = factor.to<T>();
  const T offset = Scalar(bias).to<T>() * (bias_after_scale ? 1 : slope);
  T* result = Prepare<T>(context, out);
  for (int64_t i = 0; i < out->numel(); ++i) result[i] = x.data<T>()[i] * slope + offset;
}

template <typename T, typename Context>
void CopyToDevice(const Context& context, const DenseTensor& x, int, DenseTensor* out) {
  out->Resize(x.dims());
  std::memcpy(Prepare<T>(context, out), x.data<T>(), x.numel() * sizeof(T));
}

template <typename T, typename Context>
void CopyToHost(const Context& context, const DenseTensor& x, int, DenseTensor* out) {
  FinishQueuedWork();
  out->Resize(x.dims());
  std::memcpy(context.template HostAlloc<T>(out), x.data<T>(), x.numel() * sizeof(T));
}

}  // namespace

PD_REGISTER_PLUGIN_KERNEL(add, host_device, ALL_LAYOUT, Add, float, double) {}
PD_REGISTER_PLUGIN_KERNEL(multiply, host_device, ALL_LAYOUT, Multiply, float, double) {}
PD_REGISTER_PLUGIN_KERNEL(multiply_grad, host_device, ALL_LAYOUT, MultiplyGrad, float, double) {}
PD_REGISTER_PLUGIN_KERNEL(scale, host_device, ALL_LAYOUT, Scale, float, double) {}
PD_REGISTER_PLUGIN_KERNEL(memcpy_h2d, host_device, ALL_LAYOUT, CopyToDevice, float, double) {}
PD_REGISTER_PLUGIN_KERNEL(memcpy_d2h, host_device, ALL_LAYOUT, CopyToHost, float, double) {}
