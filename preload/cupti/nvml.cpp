#include "preload/cupti/nvml.h"

#include <dlfcn.h>

#include <algorithm>

#include "preload/cupti/output.h"

namespace layertrace::cupti {
namespace {

using Handle = void*;

struct Utilization {
  unsigned kernel_percent;
  unsigned memory_percent;
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct Device {
  std::atomic<bool> watched = false;
  std::atomic<bool> named = false;
  Uuid uuid{};
  // The service thread's.
  bool looked_up = false;
  Handle handle = nullptr;
};

constinit std::array<Device, 64> devices{};
constinit std::atomic<bool> all_are_wanted = false;

/// Null if it is absent or does not start.
void* nvml() {
  static constinit void* handle = nullptr;
  static constinit bool tried = false;
  if (std::exchange(tried, true)) return handle;
  void* opened = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  void* initialize = opened == nullptr ? nullptr : dlsym(opened, "nvmlInit_v2");
  if (initialize != nullptr && reinterpret_cast<int (*)()>(initialize)() == 0) handle = opened;
  return handle;
}

/// A function that is looked up once, so that a tick does not wait for the loader's lock.
template <class... Parameters>
class Function {
 public:
  explicit constexpr Function(const char* name) : name_(name) {}

  /// Returns whether it succeeded.
  bool operator()(Parameters... arguments) {
    if (const char* name = std::exchange(name_, nullptr); name != nullptr && nvml() != nullptr)
      address_ = dlsym(nvml(), name);
    return address_ != nullptr && reinterpret_cast<int (*)(Parameters...)>(address_)(arguments...) == 0;
  }

 private:
  const char* name_;
  void* address_ = nullptr;
};

constinit Function<const char*, Handle*> get_by_uuid{"nvmlDeviceGetHandleByUUID"};
constinit Function<unsigned, Handle*> get_by_index{"nvmlDeviceGetHandleByIndex_v2"};
constinit Function<Handle, char*, unsigned> get_uuid{"nvmlDeviceGetUUID"};
constinit Function<Handle, char*, unsigned> get_name{"nvmlDeviceGetName"};
constinit Function<Handle, Utilization*> get_utilization{"nvmlDeviceGetUtilizationRates"};
constinit Function<Handle, Memory*> get_memory{"nvmlDeviceGetMemoryInfo"};
constinit Function<Handle, unsigned*> get_power{"nvmlDeviceGetPowerUsage"};

void define_all_devices() {
  for (unsigned index = 0; index < devices.size() && get_by_index(index, &devices[index].handle); ++index) {
    Device& device = devices[index];
    device.looked_up = true;
    std::array<char, 96> name{};
    get_name(device.handle, name.data(), name.size());
    get_uuid(device.handle, device.uuid.data(), device.uuid.size());
    const schema::Device record{index, output.intern(name.data()), output.intern(device.uuid.data())};
    record::Dictionary::Writer(output.session().dictionary).define(record);
  }
}

void sample(schema::Word index, Handle handle) {
  schema::GpuSample record{index, schema::kUnknown, schema::kUnknown, schema::kUnknown, schema::kUnknown};
  if (Utilization utilization{}; get_utilization(handle, &utilization)) {
    record.kernel_percent = utilization.kernel_percent;
    record.memory_percent = utilization.memory_percent;
  }
  if (Memory memory{}; get_memory(handle, &memory)) record.used_bytes = static_cast<std::int64_t>(memory.used);
  if (unsigned milliwatts = 0; get_power(handle, &milliwatts)) record.milliwatts = milliwatts;
  output.write(sys::SignalsBlocked(), sys::Clock::now(), record);
}

}  // namespace

Uuid format_uuid(const std::array<std::uint8_t, 16>& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  Uuid text{'G', 'P', 'U'};
  std::size_t size = 3;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index == 0 || index == 4 || index == 6 || index == 8 || index == 10) text[size++] = '-';
    text[size++] = kDigits[bytes[index] >> 4U];
    text[size++] = kDigits[bytes[index] & 15U];
  }
  return text;
}

void name_device(std::uint32_t device, const Uuid& uuid) {
  if (device >= devices.size() || devices[device].named) return;
  devices[device].uuid = uuid;
  devices[device].named = true;
}

bool watch_device(std::uint32_t device) {
  return device < devices.size() && !devices[device].watched && !devices[device].watched.exchange(true);
}

void watch_all_devices() { all_are_wanted = true; }

void sample_devices() {
  if (all_are_wanted.exchange(false)) define_all_devices();
  for (std::size_t index = 0; index < devices.size(); ++index) {
    Device& device = devices[index];
    if (device.watched && device.named && !std::exchange(device.looked_up, true))
      get_by_uuid(device.uuid.data(), &device.handle);
    if (device.handle != nullptr) sample(index, device.handle);
  }
}

}  // namespace layertrace::cupti
