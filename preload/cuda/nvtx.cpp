// NVTX calls a tool through tables that the tool fills in, once for each module that uses it.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "preload/cuda/lasting_text.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"

namespace layertrace::cuda {
namespace {

using runtime::Recording;
using Attributes = const nvtxEventAttributes_t*;

// What NVTX returns for a push or a pop when there is no tool, so that the program sees no difference.
constexpr int kDepthNotTracked = NVTX_NO_PUSH_POP_TRACKING;

// Not wcstombs, which depends on the locale and may allocate.
std::string_view to_utf8(const wchar_t* text, sys::Text& out) {
  out.clear();
  for (; text != nullptr && *text != L'\0'; ++text) {
    std::uint32_t point = std::char_traits<wchar_t>::to_int_type(*text);
    if (point > 0x10FFFF) point = 0xFFFD;
    const unsigned trailing = (point >= 0x80 ? 1 : 0) + (point >= 0x800 ? 1 : 0) + (point >= 0x10000 ? 1 : 0);
    constexpr std::array<std::uint32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
    std::array<char, 4> bytes{static_cast<char>(kLeads[trailing] | point >> 6 * trailing)};
    for (unsigned index = 1; index <= trailing; ++index) {
      bytes[index] = static_cast<char>(0x80U | (point >> 6 * (trailing - index) & 0x3FU));
    }
    out << std::string_view(bytes.data(), trailing + 1);
  }
  return out.view();
}

schema::StringId name_of(Recording& recording, const char* text) {
  return recording.intern(text == nullptr ? "" : text);
}

schema::StringId name_of(Recording& recording, const wchar_t* text) {
  return recording.intern(to_utf8(text, recording.thread().scratch));
}

schema::StringId name_of(Recording& recording, Attributes attributes) {
  if (attributes == nullptr) return {};
  switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII: return name_of(recording, attributes->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE: return name_of(recording, attributes->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED: return recording.intern(registered_text(attributes->message.registered));
    default: return {};
  }
}

schema::StringId name_of(Recording& recording, nvtxDomainHandle_t domain) {
  return recording.intern(registered_text(domain));
}

// A range's clock starts after its names are looked up and stops before, so that it measures only the program.

template <class Record, class Message>
void record_named(nvtxDomainHandle_t domain, Message message) {
  if (Recording recording(schema::kRanges); recording) {
    const Record record{name_of(recording, domain), name_of(recording, message)};
    recording.append(sys::Clock::now(), record);
  }
}

template <class Message>
void mark(nvtxDomainHandle_t domain, Message message) {
  record_named<schema::Mark>(domain, message);
}

template <class Message>
int push(nvtxDomainHandle_t domain, Message message) {
  record_named<schema::RangePush>(domain, message);
  return kDepthNotTracked;
}

int pop(nvtxDomainHandle_t domain) {
  if (Recording recording(schema::kRanges); recording) {
    const schema::Ticks time = sys::Clock::now();
    recording.append(time, schema::RangePop{name_of(recording, domain)});
  }
  return kDepthNotTracked;
}

template <class Message>
nvtxRangeId_t start(nvtxDomainHandle_t domain, Message message) {
  // Not the session's: a forked child must not hand out an id that it has inherited.
  static constinit std::atomic<nvtxRangeId_t> last_range = 0;
  Recording recording(schema::kRanges);
  if (!recording) return 0;
  const schema::RangeStart record{++last_range, name_of(recording, domain), name_of(recording, message)};
  recording.append(sys::Clock::now(), record);
  return record.id;
}

void end(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  if (Recording recording(schema::kRanges); recording) recording.append(sys::Clock::now(), schema::RangeEnd{id});
}

template <class Character>
void name_thread(std::uint32_t tid, const Character* name) {
  if (Recording recording; recording) {
    const schema::ThreadName record{tid, name_of(recording, name)};
    record::Dictionary::Writer(recording.session().dictionary).define(record);
  }
}

const void* register_name(const char* text) { return register_text(text == nullptr ? "" : text); }

const void* register_name(const wchar_t* text) {
  const Recording recording(Recording::IfRefused::kIgnore);
  return recording ? register_text(to_utf8(text, recording.thread().scratch)) : nullptr;
}

template <class Character>
const void* create_domain(const Character* name) {
  return register_name(name);
}

template <class Character>
const void* register_string(nvtxDomainHandle_t /*domain*/, const Character* text) {
  return register_name(text);
}

/// The form of a function that works on the default domain.
template <auto Function, class... Parameters>
auto in_default_domain(Parameters... parameters) {
  return Function(nullptr, parameters...);
}

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function* function) {
    if (id < size_ && slots_[id] != nullptr) *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

  /// The three forms of a call have consecutive ids: with attributes, with a string, and with a wide string.
  template <auto WithAttributes, auto WithString, auto WithWideString>
  void set_forms(unsigned first_id) {
    set(first_id, in_default_domain<WithAttributes, Attributes>);
    set(first_id + 1, in_default_domain<WithString, const char*>);
    set(first_id + 2, in_default_domain<WithWideString, const wchar_t*>);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

LAYERTRACE_EXPORT int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) {  // NOLINT(readability-identifier-naming)
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;

  FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set_forms<mark<Attributes>, mark<const char*>, mark<const wchar_t*>>(NVTX_CBID_CORE_MarkEx);
  core.set_forms<start<Attributes>, start<const char*>, start<const wchar_t*>>(NVTX_CBID_CORE_RangeStartEx);
  core.set_forms<push<Attributes>, push<const char*>, push<const wchar_t*>>(NVTX_CBID_CORE_RangePushEx);
  core.set(NVTX_CBID_CORE_RangeEnd, in_default_domain<end, nvtxRangeId_t>);
  core.set(NVTX_CBID_CORE_RangePop, in_default_domain<pop>);
  core.set(NVTX_CBID_CORE_NameOsThreadA, name_thread<char>);
  core.set(NVTX_CBID_CORE_NameOsThreadW, name_thread<wchar_t>);

  FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, mark<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, create_domain<wchar_t>);
  return 1;
}

}  // namespace layertrace::cuda
