#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

/// Skips its tests without the folder of reference cases, which lies beside the checkout.
class Reference : public testing::Test {
protected:
  void SetUp() override {
    if (const char *chosen = std::getenv("SPHERE_REFERENCE"))
      root = chosen;
    if (!std::filesystem::is_directory(root))
      GTEST_SKIP() << "no reference cases in " << root;
  }

  std::filesystem::path root = SPHERE_SOURCE_DIR "/../shared/reference";
};
