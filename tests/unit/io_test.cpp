#include <gtest/gtest.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "analyzer/analysis/files_traffic.h"
#include "analyzer/capture/storage_class.h"
#include "analyzer/render/file_sentences.h"
#include "preload/runtime/storage_probe.h"
#include "script.h"

namespace layertrace {
namespace {

namespace fs = std::filesystem;

/// A made-up /proc and /sys, laid out as the kernel's are.
class Machine : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    fs::create_directories(fs::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

  void add_device(const std::string& place, const std::string& number,
                  const std::map<std::string, std::string>& files) const {
    for (const auto& [name, text] : files) write(fs::path("/sys/devices" + place) / name, text);
    for (const std::string& link :
         {"/sys/dev/block/" + number, "/sys/class/block/" + fs::path(place).filename().string()}) {
      fs::create_directories(fs::path(root_ + link).parent_path());
      fs::create_symlink("../../devices" + place, root_ + link);
    }
  }

  /// "class device", for a file on a mount that comes late in a long table.
  std::string classify(std::uint64_t device, const std::string& mount) {
    std::string table;
    for (int id = 1000; id < 2000; ++id) table += std::to_string(id) + " 1 0:9 / /other rw shared:1 - tmpfs tmpfs rw\n";
    write("/proc/thread-self/mountinfo", table + "100 1 0:1 / /a\\040-\\040b rw master:2 - " + mount);
    write("/proc/thread-self/fdinfo/3", "pos:\t0\nflags:\t0100000\nmnt_id:\t100\nino:\t7");
    const auto probe = std::make_unique<runtime::StorageProbe>(root_);
    const runtime::StorageProbe::Mount found = probe->find_mount(3, device);
    capture::Volume volume{std::string(found.file_system), std::string(found.device), found.is_on_block_device, true};
    while (const auto disk = probe->next_disk()) {
      volume.disks.push_back({std::string(disk->name), std::string(disk->place), std::string(disk->vendor),
                              std::string(disk->model), std::string(disk->transport),
                              disk->rotational < 0 ? std::nullopt : std::optional(disk->rotational != 0)});
    }
    const Storage storage = capture::classify(volume);
    counting_ = storage.counting;
    return kDeviceClassNames[index_of(storage.device_class)] + (' ' + storage.device);
  }

  std::string root_ = testing::TempDir() + "machine-" + std::to_string(getpid());
  Storage::Counting counting_{};
};

TEST_F(Machine, DisksAreFoundBeneathPartitionsRaidAndDeviceMapper) {
  add_device("/pci0/nvme/nvme0/nvme0n1", "259:0", {{"queue/rotational", "0"}, {"device/transport", "pcie"}});
  add_device("/pci0/nvme/nvme0/nvme0n1/nvme0n1p2", "259:2", {{"partition", "2"}});
  add_device("/pci0/ata1/block/sda", "8:0", {{"queue/rotational", "1"}, {"device/vendor", "ATA     "}});
  add_device("/pci0/ata2/block/sdb", "8:16", {{"queue/rotational", "1"}});
  add_device("/pci0/ata2/block/sdb/sdb1", "8:17", {{"partition", "1"}});
  add_device("/pci0/ata3/block/sdc", "8:32", {{"queue/rotational", "0"}});
  add_device("/virtual/block/md0", "9:0", {{"queue/rotational", "0"}, {"slaves/sda", ""}, {"slaves/sdb1", ""}});
  add_device("/virtual/block/dm-0", "253:0", {{"queue/rotational", "0"}, {"slaves/md0", ""}});
  add_device("/virtual/block/dm-1", "253:1", {{"slaves/md0", ""}, {"slaves/nvme0n1p2", ""}});
  EXPECT_EQ(classify(makedev(259, 2), "ext4 /dev/root rw"), "nvme nvme0n1p2");
  EXPECT_EQ(classify(makedev(8, 32), "xfs /dev/sdc rw"), "ssd sdc");
  EXPECT_EQ(classify(makedev(253, 0), "ext4 /dev/mapper/data rw"), "hdd dm-0");
  EXPECT_EQ(classify(makedev(253, 1), "ext4 /dev/mapper/cached rw"), " dm-1");
  EXPECT_EQ(classify(makedev(0, 41), "btrfs /dev/nvme0n1p2 rw,subvol=/models"), "nvme nvme0n1p2");
  EXPECT_EQ(counting_, Storage::Counting::kAlways);
  EXPECT_EQ(classify(makedev(8, 17), "fuseblk /dev/sdb1 rw"), "hdd sdb1");
  EXPECT_EQ(counting_, Storage::Counting::kNever);
}

TEST_F(Machine, DisksThatOnlyLookLocalAreNotCalledSo) {
  add_device("/pci0/virtio1/block/vda", "254:0", {{"queue/rotational", "1"}});
  add_device("/pci0/host2/block/sda", "8:0", {{"queue/rotational", "1"}, {"device/model", "Virtual disk    "}});
  add_device("/platform/host3/session1/block/sdb", "8:16", {{"queue/rotational", "1"}});
  add_device("/pci0/usb2/block/sdc", "8:32", {{"queue/rotational", "1"}});
  add_device("/pci0/nvme/nvme1/nvme1n1", "259:1", {{"device/model", "Amazon Elastic Block Store              "}});
  add_device("/virtual/nvme-subsystem/nvme-subsys2/nvme2n1", "259:5", {{"device/nvme2/transport", "tcp"}});
  EXPECT_EQ(classify(makedev(254, 0), "ext4 /dev/vda rw"), "virtual vda");
  EXPECT_EQ(classify(makedev(8, 0), "ext4 /dev/sda rw"), "virtual sda");
  EXPECT_EQ(classify(makedev(8, 16), "ext4 /dev/sdb rw"), "network sdb");
  EXPECT_EQ(classify(makedev(8, 32), "ext4 /dev/sdc rw"), " sdc");
  EXPECT_EQ(classify(makedev(259, 1), "ext4 /dev/nvme1n1 rw"), "network nvme1n1");
  EXPECT_EQ(classify(makedev(259, 5), "ext4 /dev/nvme2n1 rw"), "network nvme2n1");
}

TEST_F(Machine, FileSystemsWithNoDiskInSight) {
  EXPECT_EQ(classify(makedev(0, 50), "nfs4 server:/models rw"), "network ");
  EXPECT_EQ(classify(makedev(0, 51), "fuse.gcsfuse bucket rw"), "network ");
  EXPECT_EQ(classify(makedev(0, 52), "fuse.mergerfs pool rw"), " ");
  EXPECT_EQ(classify(makedev(0, 53), "overlay overlay rw,lowerdir=/host/a:/host/b,upperdir=/host/c"), " ");
  EXPECT_EQ(classify(makedev(8, 0), "ext4 /dev/sda rw"), " ");
}

TEST(Coverage, AgreesWithABitmapAndGivesUpWhenOutOfRoom) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 50; ++round) {
    analysis::Coverage coverage;
    std::vector<bool> read(2000);
    std::size_t room = 1000;
    for (int call = 0; call < 200; ++call) {
      const std::uint64_t start = random() % 1900;
      const std::uint64_t end = start + 1 + random() % (call % 10 == 0 ? 100 : 10);
      std::uint64_t again = 0;
      for (std::uint64_t at = start; at < end; read[at++] = true) again += read[at] ? 1 : 0;
      ASSERT_EQ(coverage.add(start, end, room), again);
    }
  }
  analysis::Coverage coverage;
  std::size_t room = 1;
  EXPECT_EQ(coverage.add(0, 10, room), 0U);
  EXPECT_EQ(coverage.add(20, 30, room), std::nullopt);
  EXPECT_EQ(coverage.add(0, 10, room), std::nullopt);
  EXPECT_EQ(room, 1U);
}

TEST(Timeline, StaysBoundedAndKeepsEveryByteInAnyOrder) {
  std::mt19937_64 random(2);
  analysis::Timeline timeline;
  for (int call = 1; call <= 5000; ++call) {
    const auto end = static_cast<Nanos>(1'000'000'000'000 + random() % (std::uint64_t{1'000'000} * call));
    timeline.add(analysis::Timeline::kRead, end, static_cast<Nanos>(random() % 50'000'000), 1001);
    ASSERT_LE(std::ssize(timeline.bins()), analysis::Timeline::kMostBins);
  }
  std::uint64_t total = 0;
  for (const auto& bin : timeline.bins()) total += bin[analysis::Timeline::kRead];
  EXPECT_EQ(total, 5000U * 1001);
  EXPECT_GT(std::ssize(timeline.bins()), analysis::Timeline::kMostBins / 2);
}

class FileScript : public Script {
 public:
  void play(std::size_t process, Nanos until, const EventBus& bus,
            const std::function<void(std::uint64_t)>& advance) override {
    for (const FileKept& file : kept) bus.publish(file);
    Script::play(process, until, bus, advance);
  }

  std::span<const Process> processes() const override { return workers_.empty() ? Script::processes() : workers_; }

  /// Each plays all the events so far.
  void run_side_by_side(std::size_t count) { workers_.assign(count, process_); }

  std::vector<FileKept> kept;

 private:
  std::vector<Process> workers_;
};

class Loads : public testing::Test {
 protected:
  FileId add_file(const char* path, const Storage& storage) {
    const FileId file =
        script_.names().add(File{.path = script_.names().add(path), .type = FileType::kRegular, .size = 1000});
    script_.kept.push_back({file, storage});
    return file;
  }

  FileId map(const char* path, const Storage& storage, std::optional<std::uint64_t> cached) {
    const FileId file = add_file(path, storage);
    script_.add(MappingWatched{script_.now(), file, 1000, cached});
    script_.add(FileAccess{script_.now(), FileAction::kMap, file, 1000, 0, 1});
    return file;
  }

  /// All of it has been touched, while the process's count rose from `before` to `after`.
  void look(FileId file, std::uint64_t arrived, std::int64_t before, std::int64_t after) {
    script_.pass(1000);
    script_.add(MappingLooked{script_.now(), file, 1000, false, 1000, arrived, before, after});
  }

  Lines verdicts(Window window = {}) {
    return lines_of(script_.table("files", window), {"path", "storage_bytes", "cache"});
  }

  FileScript script_;
  Storage disk_{DeviceClass::kSsd, Storage::Counting::kAlways};
};

TEST_F(Loads, AreNotChargedForLibrariesOrForAnotherProcesssReading) {
  look(map("warm", disk_, 1000), 0, 0, 5000);
  look(map("cold", disk_, 0), 1000, 5000, 9000);
  look(map("shared", disk_, 0), 1000, 9000, 9000);
  EXPECT_EQ(verdicts(), (Lines{"warm 0 warm", "cold 1000 cold", "shared 0 null"}));
}

TEST_F(Loads, WithAHiddenCacheAreUnknownIfFarMoreWasFetched) {
  look(map("hidden", disk_, {}), 0, 0, 5000);
  EXPECT_EQ(verdicts(), Lines{"hidden null null"});
}

TEST_F(Loads, ThatTheKernelDoesNotCountAreNeverCalledWarm) {
  const Storage fuse{DeviceClass::kNetwork, Storage::Counting::kNever};
  const Storage nfs{DeviceClass::kNetwork, Storage::Counting::kPerhaps};
  look(map("mapped", fuse, 0), 1000, 0, 0);
  look(map("hidden", fuse, {}), 0, 0, 0);
  script_.add(FileAccess{script_.now(), FileAction::kRead, add_file("read", nfs), 1000, 0, 10});
  EXPECT_EQ(verdicts(), (Lines{"mapped 1000 cold", "hidden null null", "read null null"}));
}

TEST_F(Loads, InAWindowCountOnlyWhatCameInIt) {
  const FileId file = map("cold", disk_, 0);
  look(file, 1000, 0, 1000);
  script_.pass(1000);
  script_.add(FileAccess{script_.now(), FileAction::kRead, file, 500, 0, 10});
  EXPECT_EQ(verdicts({1500}), Lines{"cold 0 warm"});
}

TEST_F(Loads, SideBySideHaveNoMoreAtStakeThanTheTimeThatPassed) {
  constexpr std::uint64_t kBytes = 2 << 20;
  script_.pass(1000);
  for (const char* path : {"one", "two", "three"}) {
    const FileId file = add_file(path, disk_);
    script_.add(MappingWatched{script_.now(), file, kBytes, 0});
    const auto fetched = static_cast<std::int64_t>(kBytes * script_.kept.size());
    script_.add(MappingLooked{script_.now(), file, 1000, true, kBytes, kBytes, fetched - (2 << 20), fetched});
  }
  script_.pass(3000);
  EXPECT_EQ(lines_of(script_.table("findings"), {"code", "stake_ns"}), Lines{"cold_load 1000"});
}

TEST_F(Loads, BySeveralProcessesSayHowLongTheyTookTogether) {
  script_.pass(1000);
  script_.add(FileAccess{script_.now(), FileAction::kRead, add_file("read", disk_), 1000, 0, 1000});
  const auto is_said = [&] {
    const Table files = script_.table("files");
    return render::describe_load(files.all().front(), "it").find("side by side they took 1.00 us") != std::string::npos;
  };
  EXPECT_FALSE(is_said());
  script_.run_side_by_side(3);
  EXPECT_TRUE(is_said());
}

TEST_F(Loads, ThatWereTakenFromARingUnseenHaveNoSpeed) {
  for (const auto& [path, doubt] : {std::pair("seen", 0), {"unseen", 5'000'000}}) {
    script_.add(AsyncSubmitted{script_.now(), 1, 7, FileAction::kRead, add_file(path, disk_), 0, 1000});
    script_.add(AsyncBatchEnded{script_.now(), 1, 1000});
    script_.pass(10'000'000);
    script_.add(AsyncCompleted{script_.now(), 1, 7, 1000, doubt});
  }
  EXPECT_EQ(lines_of(script_.table("files"), {"read_bytes", "read_calls", "read_ns", "read_bytes_per_s", "cache"}),
            (Lines{"1000 1 10000000 100000 cold", "1000 1 null null cold"}));
}

}  // namespace
}  // namespace layertrace
