// What the plug-in's device offers to operators, as a vendor's runtime header would.
#pragma once

#include <functional>

// Paddle hands streams round as opaque pointers to this struct. Its methods are virtual so that
// the operators need not link to the plug-in, and so can be loaded without it.
struct C_Stream_st {
  virtual ~C_Stream_st() = default;

  // The work waits until something synchronizes the stream, or reads the device's memory.
  virtual void Enqueue(std::function<void()> work) = 0;

  // Whether the address is inside a block that the plug-in allocated as device memory.
  virtual bool IsDeviceMemory(const void* address) const = 0;
};
