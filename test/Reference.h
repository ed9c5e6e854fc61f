#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

/// Finds the reference cases: the full set beside the checkout, or else the sample within it.
class Reference : public testing::Test {
protected:
  void SetUp() override {
    if (const char *chosen = std::getenv("SPHERE_REFERENCE"))
      root = chosen;
    else if (!std::filesystem::is_directory(root))
      root = SPHERE_SOURCE_DIR "/test/reference";
    if (!std::filesystem::is_directory(root))
      GTEST_SKIP() << "no reference cases in " << root;
  }

  std::filesystem::path root = SPHERE_SOURCE_DIR "/../shared/reference";
};
