// A ReLU as a custom operator, with its gradient and its second gradient, and two variants.
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "host_stream.h"
// Not paddle/extension.h: it adds pybind11 and the pass framework, which need Python's headers
// and take most of the compile time.
#include "paddle/phi/api/all.h"
#include "paddle/phi/backends/custom/custom_context.h"

namespace {

using paddle::Tensor;
using Tensors = std::vector<Tensor>;

std::mutex launches_mutex;
std::string launches;

// A static program shows no tensor's place, so the kernels themselves say where they ran.
void RecordLaunch(const std::string& kernel, const Tensor& input) {
  std::lock_guard lock(launches_mutex);
  launches += kernel + " " + input.place().DebugString() + "\n";
}

C_Stream_st* CurrentStream(const Tensor& tensor) {
  PD_CHECK(tensor.is_custom_device(), "The tensor is not on a plug-in's device.");
  const auto* context = paddle::experimental::DeviceContextPool::Instance().Get(tensor.place());
  return static_cast<C_Stream_st*>(static_cast<const phi::CustomContext*>(context)->stream());
}

bool IsOnHostDevice(const Tensor& tensor) {
  return tensor.is_custom_device() && tensor.place().GetDeviceType() == "host_device";
}

// All three kernels are one gate: `values` where `control` is positive, and zero elsewhere.
// This returns the loop without running it. It holds the tensors, so it may run later.
std::function<void()> GateLoop(const Tensor& values, const Tensor& control, Tensor out) {
  if (IsOnHostDevice(values)) {
    for (const Tensor& tensor : {values, control, out}) {
      PD_CHECK(CurrentStream(values)->IsDeviceMemory(tensor.data()),
               "A tensor of the operator is not in the plug-in's memory.");
    }
  }
  return [=]() mutable {
    PD_DISPATCH_FLOATING_TYPES(values.dtype(), "gate", [&] {
      for (int64_t i = 0; i < out.numel(); ++i) {
        out.data<data_t>()[i] = control.data<data_t>()[i] > 0 ? values.data<data_t>()[i] : 0;
      }
    });
  };
}

// The same gate from the device's own kernels, for memory that the host cannot address.
Tensor ComposedGate(const Tensor& values, const Tensor& control) {
  namespace api = paddle::experimental;
  const Tensor zeros = api::full_like(values, 0, values.dtype(), values.place());
  return api::where(api::greater_than(control, zeros), values, zeros);
}

Tensor EmptyLike(const Tensor& tensor) {
  return paddle::empty(tensor.shape(), tensor.dtype(), tensor.place());
}

Tensors Gate(const std::string& kernel, const Tensor& values, const Tensor& control) {
  RecordLaunch(kernel, values);
  if (!values.is_cpu() && !IsOnHostDevice(values)) return {ComposedGate(values, control)};
  Tensor out = EmptyLike(values);
  GateLoop(values, control, out)();
  return {out};
}

Tensors Relu(const Tensor& x) { return Gate("forward", x, x); }

Tensors ReluGrad(const Tensor& out, const Tensor& out_grad) {
  return Gate("gradient", out_grad, out);
}

Tensors ReluDoubleGrad(const Tensor& out, const Tensor& x_grad_grad) {
  return Gate("second-gradient", x_grad_grad, out);
}

std::vector<std::vector<int64_t>> ShapeOfFirst(const std::vector<int64_t>& first,
                                               const std::vector<int64_t>&) {
  return {first};
}

Tensors ComposedRelu(const Tensor& x) {
  RecordLaunch("forward", x);
  return {ComposedGate(x, x)};
}

Tensors StreamRelu(const Tensor& x) {
  RecordLaunch("forward", x);
  Tensor out = EmptyLike(x);
  CurrentStream(x)->Enqueue(GateLoop(x, x, out));
  return {out};
}

}  // namespace

// One line for each launch since the last call: the kernel, a space, the place.
extern "C" const char* TakeLaunches() {
  static std::string taken;
  std::lock_guard lock(launches_mutex);
  taken.clear();
  taken.swap(launches);
  return taken.c_str();
}

PD_BUILD_OP(matrix_relu).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Relu));

PD_BUILD_GRAD_OP(matrix_relu)
    .Inputs({"Out", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .SetKernelFn(PD_KERNEL(ReluGrad))
    .SetInferShapeFn(PD_INFER_SHAPE(ShapeOfFirst));

PD_BUILD_DOUBLE_GRAD_OP(matrix_relu)
    .Inputs({"Out", paddle::Grad(paddle::Grad("X"))})
    .Outputs({paddle::Grad(paddle::Grad("Out"))})
    .SetKernelFn(PD_KERNEL(ReluDoubleGrad))
    .SetInferShapeFn(PD_INFER_SHAPE(ShapeOfFirst));

// The path that CUDA and XPU take, under a name of its own so that the CPU can test it too.
PD_BUILD_OP(matrix_composed_relu)
    .Inputs({"X"})
    .Outputs({"Out"})
    .SetKernelFn(PD_KERNEL(ComposedRelu));

PD_BUILD_OP(matrix_stream_relu).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(StreamRelu));
