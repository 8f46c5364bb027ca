#include "analyzer/capture/storage_class.h"

#include "analyzer/model/words.h"
#include "schema/io_records.h"

namespace layertrace::capture {
namespace {

using schema::is_one_of;
using Counting = Storage::Counting;

bool begins_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_remote(std::string_view file_system) {
  return is_one_of(file_system, {"nfs",          "nfs4",           "cifs",           "smb3",        "ceph",
                                 "lustre",       "gpfs",           "beegfs",         "wekafs",      "panfs",
                                 "afs",          "pvfs2",          "fuse.sshfs",     "fuse.s3fs",   "fuse.gcsfuse",
                                 "fuse.juicefs", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.goofys", "fuse.geesefs",
                                 "fuse.daos"});
}

DeviceClass class_of(const Volume::Disk& disk) {
  if (begins_with_any(disk.name, {"zram", "ram", "pmem"})) return DeviceClass::kMemory;
  // The clouds' remote disks pass for local NVMe or SCSI. In sysfs, a session is iSCSI's and an rport Fibre Channel's.
  if (begins_with_any(disk.name, {"rbd", "nbd"}) || is_one_of(disk.transport, {"tcp", "rdma", "fc"}) ||
      has_any(disk.place, {"/session", "/rport-", "/nvme-fabrics/"}) ||
      begins_with_any(disk.model,
                      {"Amazon Elastic Block Store", "nvme_card-pd", "PersistentDisk", "MSFT NVMe Accelerator"}))
    return DeviceClass::kNetwork;
  // Whether these say that they rotate has nothing to do with what is behind them.
  if (begins_with_any(disk.name, {"loop", "vd", "xvd", "ublk"}) ||
      has_any(disk.place, {"/virtio", "/VMBUS", "/vbd-"}) ||
      has_any(disk.vendor + ' ' + disk.model, {"QEMU", "VMware", "VBOX", "Virtual", "VIRTUAL"})) {
    return disk.model.starts_with("Microsoft NVMe Direct Disk") ? DeviceClass::kNvme : DeviceClass::kVirtual;
  }
  if (disk.name.starts_with("nvme")) return DeviceClass::kNvme;
  if (!disk.rotational || disk.place.empty() || disk.place.starts_with("/virtual/")) return DeviceClass::kUnknown;
  if (!*disk.rotational) return DeviceClass::kSsd;
  // A disk is taken to rotate unless it says otherwise, and USB bridges and RAID controllers often do not say.
  const bool may_not_know = has_any(disk.place, {"/usb"}) ||
                            has_any(disk.model, {"PERC", "RAID", "LOGICAL VOLUME", "Logical Volume"}) ||
                            begins_with_any(disk.vendor, {"LSI", "AVAGO", "BROADCOM"});
  return may_not_know ? DeviceClass::kUnknown : DeviceClass::kHdd;
}

DeviceClass class_of(const Volume& volume) {
  if (schema::keeps_files_in_memory(volume.file_system)) return DeviceClass::kMemory;
  if (schema::is_pseudo(volume.file_system)) return DeviceClass::kPseudo;
  if (is_remote(volume.file_system)) return DeviceClass::kNetwork;
  if (is_one_of(volume.file_system, {"9p", "virtiofs", "vboxsf"})) return DeviceClass::kVirtual;
  if (volume.disks.empty()) return DeviceClass::kUnknown;
  const DeviceClass first = class_of(volume.disks.front());
  const auto is_alike = [&](const Volume::Disk& disk) { return class_of(disk) == first; };
  return std::ranges::all_of(volume.disks, is_alike) ? first : DeviceClass::kUnknown;
}

Counting counting_of(const Volume& volume) {
  if (schema::keeps_files_in_memory(volume.file_system)) return Counting::kNothingToFetch;
  // A FUSE daemon does the reading itself.
  if (!volume.counts_fetches || volume.file_system.starts_with("fuse")) return Counting::kNever;
  if (is_remote(volume.file_system)) return Counting::kPerhaps;
  return volume.is_on_block_device || volume.file_system == "overlay" ? Counting::kAlways : Counting::kNever;
}

}  // namespace

Storage classify(const Volume& volume) {
  return {class_of(volume), counting_of(volume), volume.file_system, volume.device};
}

}  // namespace layertrace::capture
