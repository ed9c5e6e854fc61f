#pragma once

#include <sphere/sphere.hpp>

#include <gtest/gtest.h>

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

template <typename Build> std::string getMessage(Build build) {
  try {
    build();
  } catch (const sphere::Error &error) {
    return error.what();
  }
  return "no error";
}
