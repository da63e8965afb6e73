// The CUDA driver, opened at run time. Each function takes its type from NVIDIA's header, under its exported name.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "probes/gpus.hpp"
#include "probes/library.hpp"

namespace rigcheck {

// All of them are in drivers from 525 on.
struct Driver {
  Library library{"libcuda.so.1"};

  RIGCHECK_IMPORT(cuInit, init);
  RIGCHECK_IMPORT(cuDriverGetVersion, version);
  RIGCHECK_IMPORT(cuGetErrorName, error_name);
  RIGCHECK_IMPORT(cuDeviceGetCount, device_count);
  RIGCHECK_IMPORT(cuDeviceGet, device);
  RIGCHECK_IMPORT(cuDeviceGetName, device_name);
  RIGCHECK_IMPORT(cuDeviceGetUuid_v2, device_uuid);
  RIGCHECK_IMPORT(cuDeviceGetAttribute, attribute);
  RIGCHECK_IMPORT(cuDeviceTotalMem_v2, total_memory);
  RIGCHECK_IMPORT(cuDeviceCanAccessPeer, can_access_peer);
  RIGCHECK_IMPORT(cuDevicePrimaryCtxRetain, retain_context);
  RIGCHECK_IMPORT(cuCtxSetCurrent, use_context);
  RIGCHECK_IMPORT(cuCtxEnablePeerAccess, enable_peer_access);
  RIGCHECK_IMPORT(cuModuleLoadData, load_module);
  RIGCHECK_IMPORT(cuModuleGetFunction, function);
  RIGCHECK_IMPORT(cuLaunchKernel, launch);
  RIGCHECK_IMPORT(cuMemGetInfo_v2, memory_info);
  RIGCHECK_IMPORT(cuMemAlloc_v2, allocate);
  RIGCHECK_IMPORT(cuMemHostAlloc, allocate_pinned);
  RIGCHECK_IMPORT(cuMemcpyAsync, copy);
  RIGCHECK_IMPORT(cuMemcpyPeerAsync, copy_peer);
  RIGCHECK_IMPORT(cuStreamCreate, create_stream);
  RIGCHECK_IMPORT(cuStreamWaitEvent, stream_wait);
  RIGCHECK_IMPORT(cuEventCreate, create_event);
  RIGCHECK_IMPORT(cuEventRecord, record_event);
  RIGCHECK_IMPORT(cuEventQuery, query_event);
  // The header now maps this name to a version that only recent drivers have.
  PFN_cuEventElapsedTime_v2000 elapsed_time =
      library.require<std::remove_pointer_t<PFN_cuEventElapsedTime_v2000>>("cuEventElapsedTime");

  // "CUDA_ERROR_LAUNCH_FAILED (719)", and what to do if that is known.
  [[nodiscard]] std::string explain(CUresult result) const;
  [[nodiscard]] int cuda_major() const;
};

// Throws Obstacle if there is none.
const Driver& driver();

// Starts the driver and lists its cards. It does not throw: what goes wrong is the survey's problem.
GpuSurvey list_cards();

}  // namespace rigcheck
