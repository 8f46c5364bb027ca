#pragma once

// Which of the gate's subjects each record belongs to.

#include "schema/onnx_records.h"
#include "schema/records.h"

namespace layertrace::record {

/// What later records will need, so it is written during a pause too, unless that is for good.
constexpr schema::Word kLasting = 1U << 8U;

/// Zero for what is always written.
constexpr schema::Word subject_of(schema::Kind kind) {
  using enum schema::Kind;
  // clang-format off
  switch (kind) {
    case kHeapAllocate: case kHeapFree: case kHeapMove: case kLostBlock: case kScanEnd:
      return schema::kHeap;
    case kMap: case kUnmap: case kMapMove:
      return schema::kMappings;
    case kFileCall: case kFileCopy: case kStreamAdvance: case kFetch: case kMappingWatch: case kMappingLook:
    case kAsyncSubmit: case kAsyncBatch: case kAsyncComplete:
      return schema::kFiles;
    case kRangePush: case kRangePop: case kRangeStart: case kRangeEnd: case kMark: case kScopeBegin: case kScopeEnd:
    case kScopeTensors: case kScopeWork: case kScopeWeight: case kScopeScript: case kPassTokens: case kEngineProfile:
      return schema::kRanges;
    case kCudaCall: case kKernelLaunch: case kCudaCopy: case kSubmit: case kGraphChange: case kContextDestroy:
    case kDeviceAllocate: case kDeviceFree: case kFreeResult: case kDeviceReset: case kPhysicalCreate:
    case kPhysicalChange: case kTensorAllocate: case kTensorFree: case kGpuSample:
      return schema::kCudaRuntime;
    case kLibraryBegin: case kLibraryEnd: case kGemm: case kConvolution: case kAttention: case kMessage:
      return schema::kLibraries;
    case kSystemSample: case kCpuSample: case kCpuSampling: case kStall:
      return schema::kSamples;
    case kThread: case kThreadName: case kSpawn: case kToolWork: case kCuptiClock:
      return kLasting;
    default:  // definitions, and CUPTI's records, which come late and are chosen by when they happened
      return 0;
  }
  // clang-format on
}

template <class Record>
constexpr schema::Word subject_of(const Record& /*record*/) {
  return subject_of(Record::kKind);
}

/// ONNX Runtime describes a model once, and tells of its nodes long after they have run.
constexpr schema::Word subject_of(const schema::EngineProfile& record) {
  using enum schema::ProfileEvent;
  return record.event >= kRunBegin && record.event <= kCallbackEnd ? schema::Word{schema::kRanges} : kLasting;
}

}  // namespace layertrace::record
