// The driver's functions are declared as in cuda.h, which the build does not need.

#include "gpu.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "known.h"

typedef unsigned long long DevicePointer;

enum { kComputeMajor = 75, kComputeMinor = 76 };

static const char kPtx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry " PROBE_KERNEL "() { ret; }\n";

static void* driver;

// It is named first, so that the doctor can say which call hung or crashed.
static void* begin_call(const char* name) {
  printf("call %s\n", name);
  void* function = dlsym(driver, name);
  if (function != NULL) return function;
  printf("error no such function\n");
  exit(1);
}

static void end_call(int result) {
  if (result == 0) return;
  int (*get_name)(int, const char**) = (int (*)(int, const char**))dlsym(driver, "cuGetErrorName");
  const char* name = NULL;
  printf("result %d\n", result);
  if (get_name != NULL && get_name(result, &name) == 0 && name != NULL) {
    printf("error %s\n", name);
  } else {
    printf("error error %d\n", result);
  }
  exit(1);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): both lists come with their own
#define CALL(name, parameters, arguments) end_call(((int(*) parameters)begin_call(#name))arguments)

static int note_library(struct dl_phdr_info* module, size_t size, void* cupti) {
  (void)size;
  if (strstr(module->dlpi_name, "/libcuda.so") != NULL) printf("driver %s\n", module->dlpi_name);
  if (strstr(module->dlpi_name, "/libcupti") != NULL) *(const char**)cupti = module->dlpi_name;
  return 0;
}

// If there is a CUPTI, the shim has chosen it.
static void describe_libraries(void) {
  const char* path = NULL;
  dl_iterate_phdr(note_library, (void*)&path);
  if (path == NULL) return;
  printf("cupti %s\n", path);
  void* cupti = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  int (*get_version)(unsigned*) = cupti == NULL ? NULL : (int (*)(unsigned*))dlsym(cupti, "cuptiGetVersion");
  unsigned version = 0;
  if (get_version != NULL && get_version(&version) == 0) printf("cupti_version %u\n", version);
}

static void describe_devices(void) {
  int count = 0;
  CALL(cuDeviceGetCount, (int*), (&count));
  for (int index = 0; index < count; ++index) {
    int device = 0, major = 0, minor = 0;
    size_t bytes = 0;
    char name[256] = "";
    CALL(cuDeviceGet, (int*, int), (&device, index));
    CALL(cuDeviceGetName, (char*, int, int), (name, sizeof name - 1, device));
    CALL(cuDeviceGetAttribute, (int*, int, int), (&major, kComputeMajor, device));
    CALL(cuDeviceGetAttribute, (int*, int, int), (&minor, kComputeMinor, device));
    CALL(cuDeviceTotalMem_v2, (size_t*, int), (&bytes, device));
    printf("device %d.%d %zu %s\n", major, minor, bytes, name);
  }
}

static void work(void) {
  static const char kBytes[kProbeDeviceBytes];
  int device = 0;
  void *context = NULL, *module = NULL, *kernel = NULL;
  DevicePointer block = 0;
  CALL(cuDeviceGet, (int*, int), (&device, 0));
  CALL(cuDevicePrimaryCtxRetain, (void**, int), (&context, device));
  CALL(cuCtxSetCurrent, (void*), (context));
  CALL(cuMemAlloc_v2, (DevicePointer*, size_t), (&block, sizeof kBytes));
  CALL(cuMemcpyHtoD_v2, (DevicePointer, const void*, size_t), (block, kBytes, sizeof kBytes));
  CALL(cuModuleLoadData, (void**, const void*), (&module, kPtx));
  CALL(cuModuleGetFunction, (void**, void*, const char*), (&kernel, module, PROBE_KERNEL));
  CALL(cuLaunchKernel,
       (void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**),
       (kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
  CALL(cuCtxSynchronize, (void), ());
  CALL(cuMemFree_v2, (DevicePointer), (block));
}

int use_gpu(void) {
  printf("call dlopen\n");
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == NULL) {
    printf("absent %s\n", dlerror());
    return 1;
  }
  describe_libraries();
  int version = 0;
  CALL(cuDriverGetVersion, (int*), (&version));
  printf("cuda %d.%d\n", version / 1000, version % 1000 / 10);
  CALL(cuInit, (unsigned), (0));
  describe_libraries();
  describe_devices();
  work();
  printf("call exit\n");
  return 0;
}
