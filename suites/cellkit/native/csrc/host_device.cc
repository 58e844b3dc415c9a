// A device plug-in whose memory is the host's, so that it runs on any Linux machine.
#include "host_device.h"

#include <cstdint>  // device_ext.h of 2.6 needs it, and does not include it
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "host_stream.h"
#include "paddle/phi/backends/device_ext.h"

namespace {

constexpr size_t kMemoryBytes = size_t{256} << 20;
constexpr size_t kAlignment = 64;

struct Stream;

struct Device {
  std::recursive_mutex mutex;                 // Paddle's executors call from threads of their own
  std::map<const char*, size_t> allocations;  // start -> size
  std::set<Stream*> streams;
};

// Never destroyed: Paddle still frees memory and streams while the process exits.
Device& device = *new Device;

struct Stream final : C_Stream_st {
  std::vector<std::function<void()>> queue;

  void Enqueue(std::function<void()> work) override {
    std::lock_guard lock(device.mutex);
    queue.push_back(std::move(work));
  }

  bool IsDeviceMemory(const void* address) const override {
    std::lock_guard lock(device.mutex);
    const auto* byte = static_cast<const char*>(address);
    auto block = device.allocations.upper_bound(byte);
    if (block == device.allocations.begin()) return false;
    --block;
    return byte < block->first + block->second;
  }
};

C_Status SynchronizeStream(C_Device, C_Stream handle) {
  std::lock_guard lock(device.mutex);
  auto* stream = static_cast<Stream*>(handle);
  if (device.streams.count(stream) == 0) return C_SUCCESS;  // the null stream holds no work
  for (auto& work : stream->queue) work();
  stream->queue.clear();
  return C_SUCCESS;
}

C_Status CreateStream(C_Device, C_Stream* handle) {
  std::lock_guard lock(device.mutex);
  *handle = *device.streams.insert(new Stream).first;
  return C_SUCCESS;
}

C_Status DestroyStream(C_Device owner, C_Stream handle) {
  std::lock_guard lock(device.mutex);
  SynchronizeStream(owner, handle);
  if (device.streams.erase(static_cast<Stream*>(handle)) != 0) delete handle;
  return C_SUCCESS;
}

C_Status AllocateOnHost(C_Device, void** address, size_t size) {
  return posix_memalign(address, kAlignment, size) == 0 ? C_SUCCESS : C_FAILED;
}

C_Status AllocateOnDevice(C_Device owner, void** address, size_t size) {
  if (AllocateOnHost(owner, address, size) != C_SUCCESS) return C_FAILED;
  std::lock_guard lock(device.mutex);
  device.allocations[static_cast<char*>(*address)] = size;
  return C_SUCCESS;
}

C_Status Free(C_Device, void* address, size_t) {
  std::lock_guard lock(device.mutex);
  FinishQueuedWork();
  device.allocations.erase(static_cast<char*>(address));
  std::free(address);
  return C_SUCCESS;
}

C_Status Copy(C_Device, void* to, const void* from, size_t size) {
  FinishQueuedWork();
  std::memcpy(to, from, size);
  return C_SUCCESS;
}

C_Status CopyOnStream(C_Device owner, C_Stream, void* to, const void* from, size_t size) {
  return Copy(owner, to, from, size);
}

// These two convert to a callback of any signature.
constexpr auto kNothingToDo = [](auto...) { return C_SUCCESS; };
constexpr auto kWaitForEverything = [](auto...) {
  FinishQueuedWork();
  return C_SUCCESS;
};

template <size_t kValue>
C_Status Answer(size_t* answer) {
  *answer = kValue;
  return C_SUCCESS;
}

void DescribeDevice(C_DeviceInterface* api) {
  api->get_device_count = Answer<1>;
  api->get_device_list = Answer<0>;
  api->set_device = kNothingToDo;
  api->get_device = [](C_Device current) {
    current->id = 0;
    return C_SUCCESS;
  };
  api->synchronize_device = kWaitForEverything;
}

void DescribeStreamsAndEvents(C_DeviceInterface* api) {
  api->create_stream = CreateStream;
  api->destroy_stream = DestroyStream;
  api->synchronize_stream = SynchronizeStream;
  // An event holds no state: to wait for one is to wait for everything.
  api->create_event = [](C_Device, C_Event* event) {
    *event = reinterpret_cast<C_Event>(&device);
    return C_SUCCESS;
  };
  api->record_event = kNothingToDo;
  api->destroy_event = kNothingToDo;
  api->query_event = kWaitForEverything;
  api->synchronize_event = kWaitForEverything;
  api->stream_wait_event = kWaitForEverything;
}

void DescribeMemory(C_DeviceInterface* api) {
  api->device_memory_allocate = AllocateOnDevice;
  api->host_memory_allocate = AllocateOnHost;
  api->device_memory_deallocate = api->host_memory_deallocate = Free;
  api->memory_copy_h2d = api->memory_copy_d2h = api->memory_copy_d2d = Copy;
  api->async_memory_copy_h2d = api->async_memory_copy_d2h = CopyOnStream;
  api->async_memory_copy_d2d = CopyOnStream;
  api->device_min_chunk_size = [](C_Device, size_t* size) { return Answer<kAlignment>(size); };
  api->device_memory_stats = [](C_Device, size_t* total, size_t* unused) {
    *total = *unused = kMemoryBytes;
    return C_SUCCESS;
  };
}

}  // namespace

void FinishQueuedWork() {
  std::lock_guard lock(device.mutex);
  for (Stream* stream : device.streams) SynchronizeStream(nullptr, stream);
}

// For the stream check, which has to see work arrive on one stream and leave it.
extern "C" size_t QueuedWork(C_Stream handle) {
  std::lock_guard lock(device.mutex);
  auto* stream = static_cast<Stream*>(handle);
  return device.streams.count(stream) == 0 ? 0 : stream->queue.size();
}

void InitPlugin(CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  static char type[] = "host_device";
  static char sub_type[] = "v1";
  params->device_type = type;
  params->sub_device_type = sub_type;
  DescribeDevice(params->interface);
  DescribeStreamsAndEvents(params->interface);
  DescribeMemory(params->interface);
}
