#include "api/DiskCache.h"

#include <gtest/gtest.h>

#include <fstream>

#include <unistd.h>

namespace fs = std::filesystem;
using sphere::DiskCache;

namespace {

class DiskCacheTest : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(folder); }
  fs::path getOnlyEntry() { return fs::directory_iterator(folder)->path(); }

  fs::path folder = fs::path(testing::TempDir()) / ("sphere-cache-" + std::to_string(getpid()));
  DiskCache cache{folder};
};

TEST_F(DiskCacheTest, ReturnsWhatWasStoredUnderTheSameKey) {
  std::string content("object\n\0code", 12);
  cache.store("key", content);
  EXPECT_EQ(DiskCache(folder).load("key"), content);
  EXPECT_EQ(cache.load("other"), std::nullopt);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCacheTest, ADamagedEntryIsAMiss) {
  cache.store("key", "object code");
  std::ofstream(getOnlyEntry(), std::ios::app) << "!";
  EXPECT_EQ(cache.load("key"), std::nullopt);
  for (int size : {70, 64, 0}) {
    fs::resize_file(getOnlyEntry(), size);
    EXPECT_EQ(cache.load("key"), std::nullopt);
  }
  cache.store("key", "object code");
  EXPECT_EQ(cache.load("key"), "object code");
}

TEST_F(DiskCacheTest, AnEntryUnderAnotherNameIsAMiss) {
  cache.store("first", "a");
  fs::path first = getOnlyEntry();
  fs::remove(first);
  cache.store("second", "b");
  fs::rename(getOnlyEntry(), first);
  EXPECT_EQ(cache.load("first"), std::nullopt);
}

TEST_F(DiskCacheTest, AFolderThatOthersCanWriteIsNotUsed) {
  cache.store("key", "object code");
  fs::permissions(folder, fs::perms::all);
  DiskCache exposed(folder);
  EXPECT_EQ(exposed.load("key"), std::nullopt);
  EXPECT_NE(exposed.getProblem().find("other users can write"), std::string::npos);
}

TEST_F(DiskCacheTest, AFailedWriteIsReportedAndNotThrown) {
  fs::remove(folder);
  cache.store("key", "object code");
  EXPECT_NE(cache.getProblem().find("cannot write"), std::string::npos);
}

} // namespace
