#include "driver/DiskCache.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;
using sphere::DiskCache;

namespace {

class DiskCacheTest : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(folder); }
  std::vector<fs::path> listFiles() {
    std::vector<fs::path> files;
    for (const fs::directory_entry &file : fs::recursive_directory_iterator(folder))
      if (!file.is_directory())
        files.push_back(file);
    return files;
  }
  fs::path getOnlyEntry() { return listFiles().at(0); }

  fs::path folder = fs::path(testing::TempDir()) / ("sphere-cache-" + std::to_string(getpid()));
  DiskCache cache{folder};
};

TEST_F(DiskCacheTest, ReturnsWhatWasStoredUnderTheSameKey) {
  std::string content("object\n\0code", 12);
  cache.store("key", content);
  EXPECT_EQ(DiskCache(folder).load("key"), content);
  EXPECT_EQ(cache.load("other"), std::nullopt);
  EXPECT_EQ(listFiles().size(), 1U);
  EXPECT_EQ(fs::status(getOnlyEntry()).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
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

TEST_F(DiskCacheTest, AnEntryThatOthersCanWriteIsAMiss) {
  cache.store("key", "object code");
  fs::permissions(getOnlyEntry(), fs::perms::all);
  EXPECT_EQ(cache.load("key"), std::nullopt);
}

TEST_F(DiskCacheTest, APipeInThePlaceOfAnEntryIsReplaced) {
  cache.store("key", "object code");
  fs::path entry = getOnlyEntry();
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_EQ(cache.load("key"), std::nullopt);
  cache.store("key", "object code");
  EXPECT_EQ(cache.load("key"), "object code");
}

TEST_F(DiskCacheTest, ADeletedFolderIsMadeAgain) {
  fs::remove(folder);
  cache.store("key", "object code");
  EXPECT_EQ(cache.load("key"), "object code");
}

TEST_F(DiskCacheTest, AReadOnlyFolderStillGivesItsEntries) {
  // Permissions do not bind root.
  constexpr uid_t kNobody = 65534;
  uid_t user = geteuid();
  fs::remove(folder);
  if (user == 0 && seteuid(kNobody) != 0)
    GTEST_SKIP() << "root cannot become another user here";
  DiskCache own(folder);
  own.store("old", "a");
  std::vector folders = {folder, getOnlyEntry().parent_path()};
  for (const fs::path &each : folders)
    fs::permissions(each, fs::perms::owner_write, fs::perm_options::remove);
  own.store("new", "b");
  EXPECT_NE(own.getProblem().find("Permission denied"), std::string::npos);
  EXPECT_EQ(DiskCache(folder).load("old"), "a");
  for (const fs::path &each : folders)
    fs::permissions(each, fs::perms::owner_all);
  ASSERT_EQ(seteuid(user), 0);
}

TEST_F(DiskCacheTest, KeepsWhatIsInUseWithinItsSize) {
  constexpr int64_t kMostBytes = 160'000;
  DiskCache small(folder, kMostBytes);
  std::string content(1000, 'x');
  small.store("favourite", content);
  for (int i = 0; i < 600; ++i) {
    small.store(std::to_string(i), content);
    ASSERT_EQ(small.load("favourite"), content);
    // File times are coarse, so the others are aged.
    if (i % 8 == 0)
      for (const fs::path &file : listFiles())
        fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds(1));
    ASSERT_EQ(small.load("favourite"), content);
  }
  int64_t bytes = 0;
  for (const fs::path &file : listFiles())
    bytes += int64_t(fs::file_size(file));
  EXPECT_LE(bytes, kMostBytes);
  EXPECT_GE(bytes, kMostBytes / 2);
  EXPECT_EQ(small.load("0"), std::nullopt);
  EXPECT_EQ(small.load("599"), content);
  small.store("large", std::string(kMostBytes, 'x'));
  EXPECT_NE(small.getProblem().find("raise SPHERE_CACHE_MEGABYTES"), std::string::npos);
}

TEST_F(DiskCacheTest, RemovesWhatAKillLeftAndNothingElse) {
  cache.store("key", "a");
  fs::path subfolder = getOnlyEntry().parent_path();
  for (const char *name : {".sphere-1", ".sphere-2", "notes"})
    std::ofstream(subfolder / name) << "x";
  for (const char *name : {".sphere-1", "notes"})
    fs::last_write_time(subfolder / name, fs::file_time_type::clock::now() - std::chrono::days(1));
  cache.store("key", "a");
  EXPECT_FALSE(fs::exists(subfolder / ".sphere-1"));
  EXPECT_EQ(listFiles().size(), 3U);
}

TEST_F(DiskCacheTest, ManyWritersOnlyEverSeeWholeEntries) {
  fs::remove(folder);
  std::vector<std::jthread> writers(8);
  for (std::jthread &writer : writers)
    writer = std::jthread([&] {
      DiskCache own(folder, 400'000);
      for (int i = 0; i < 200; ++i) {
        std::string content(5000 + i, char('a' + i % 26));
        EXPECT_EQ(own.load(std::to_string(i)).value_or(content), content);
        own.store(std::to_string(i), content);
      }
      EXPECT_EQ(own.getProblem(), "");
    });
}

} // namespace
