#include "preload/stack/frame_tree.h"

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace layertrace::stack {
namespace {

using Path = std::vector<std::uint32_t>;

struct Tree {
  Tree() { recorder.disown(nullptr); }  // so that definitions go nowhere

  std::uint64_t name(const Path& path) {
    FrameTree::Descent descent(frames, 0);
    for (const std::uint32_t location : path) descent.enter(location);
    return descent.frame();
  }

  record::Recorder recorder;
  record::Dictionary dictionary{recorder};
  FrameTree frames{dictionary};
};

TEST(FrameTree, GivesEachStackOneNameOnEveryThread) {
  const auto tree = std::make_unique<Tree>();
  const auto name_all = [&](std::map<Path, std::uint64_t>& names) {
    std::mt19937 random(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
    for (int round = 0; round < 20'000; ++round) {
      // Some frames have a few callees, and some have more than a list holds.
      Path path(1 + random() % 6);
      for (std::size_t depth = 0; depth < path.size(); ++depth) path[depth] = random() % (depth % 2 == 0 ? 12 : 3);
      if (round % 3 == 0) path[path.size() / 2] += 1U << 20U;  // too high for a node
      const std::uint64_t name = tree->name(path);
      ASSERT_EQ(names.emplace(path, name).first->second, name);
    }
  };
  std::map<Path, std::uint64_t> ours;
  std::map<Path, std::uint64_t> theirs;
  std::thread other(name_all, std::ref(theirs));
  name_all(ours);
  other.join();

  EXPECT_EQ(ours, theirs);
  std::set<std::uint64_t> distinct;
  for (const auto& [path, name] : ours) distinct.insert(name);
  EXPECT_EQ(distinct.size(), ours.size());
}

TEST(FrameTree, KnowsOldAndNewFramesOnceItsNodesAreSpent) {
  const auto tree = std::make_unique<Tree>();
  const Path early(200, 1);
  const std::uint64_t early_name = tree->name(early);
  const Path endless(4'300'000, 2);
  const std::uint64_t endless_name = tree->name(endless);
  Path late = early;
  late.push_back(3);
  EXPECT_EQ(tree->name(late), endless_name + 1);
  EXPECT_EQ(tree->name(late), endless_name + 1);
  EXPECT_EQ(tree->name(early), early_name);
  EXPECT_EQ(tree->name(endless), endless_name);
}

}  // namespace
}  // namespace layertrace::stack
