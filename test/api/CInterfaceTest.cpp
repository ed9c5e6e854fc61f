#include <sphere/program.hpp>

#include <gtest/gtest.h>

#include <array>

namespace {

constexpr std::string_view kNegate = R"(func.func @negate(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = arith.negf %x : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
})";

std::string takeMessage(sphere_error *error) {
  std::string message = sphere_error_message(error);
  sphere_error_destroy(error);
  return message;
}

class CInterface : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_EQ(
        takeMessage(sphere_compile(kNegate.data(), kNegate.size(), nullptr, nullptr, &program)),
        "");
  }
  void TearDown() override { sphere_program_destroy(program); }
  std::string run() { return takeMessage(sphere_program_run(program, &x, 1, &y, 1)); }

  sphere_program *program = nullptr;
  std::array<float, 7> input = {1, 2, 3, 4, 5, 6, 7};
  std::array<float, 7> output = {};
  sphere::View inputView{input.data(), {2, 3}};
  sphere::View outputView{output.data(), {2, 3}};
  DLTensor x = inputView.get();
  DLTensor y = outputView.get();
};

TEST_F(CInterface, HonoursTheByteOffsetAndWritesNothingPastTheEnd) {
  x.byte_offset = sizeof(float);
  EXPECT_EQ(run(), "");
  EXPECT_EQ(output, (std::array<float, 7>{-2, -3, -4, -5, -6, -7, 0}));
}

TEST_F(CInterface, DescribesTheSignature) {
  sphere_tensor_info info{};
  ASSERT_EQ(sphere_program_output(program, 0, &info), nullptr);
  EXPECT_STREQ(info.name, "y");
  EXPECT_EQ(info.shape[1], 3);
  EXPECT_EQ(takeMessage(sphere_program_input(program, 1, &info)),
            "index 1 is out of range; the number of such tensors is 1");
}

TEST_F(CInterface, RefusesTensorsThatDoNotFit) {
  DLTensor good = x;
  std::array<int64_t, 2> transposed = {1, 2};
  x.strides = transposed.data();
  EXPECT_EQ(run(), "input 'x' is not contiguous in row-major order");
  (x = good).shape = transposed.data();
  EXPECT_EQ(run(), "input 'x' must be f32[2, 3], but is f32[1, 2]");
  (x = good).dtype.code = kDLInt;
  EXPECT_EQ(run(), "input 'x' must hold f32 or f64, real or complex, or real bf16 or f16");
  (x = good).device.device_type = kDLCUDA;
  EXPECT_EQ(run(), "input 'x' is not in CPU memory");
  (x = good).data = nullptr;
  EXPECT_EQ(run(), "input 'x' has no data: its data pointer is NULL");
  (x = good).byte_offset = 1;
  EXPECT_EQ(run(), "input 'x' is not aligned to its element size");
  (x = good).data = &output[1];
  EXPECT_EQ(run(), "output 'y' overlaps 'x' in memory");
  EXPECT_EQ(output, (std::array<float, 7>{}));
}

TEST_F(CInterface, RefusesMissingArguments) {
  EXPECT_EQ(takeMessage(sphere_program_run(nullptr, &x, 1, &y, 1)), "program is NULL");
  EXPECT_EQ(takeMessage(sphere_program_run(program, nullptr, 1, &y, 1)), "inputs is NULL");
  EXPECT_EQ(takeMessage(sphere_program_run(program, &x, 1, &y, 0)),
            "the graph has 1 outputs, but got 0");
  EXPECT_EQ(takeMessage(sphere_compile(nullptr, 5, nullptr, nullptr, &program)), "source is NULL");
  std::array<const char *, 2> options = {"thread=2", nullptr};
  EXPECT_EQ(
      takeMessage(sphere_compile("", 0, nullptr, options.data(), &program)),
      "unknown option 'thread'; expected target, threads, function, mesh, shapes, derive, wrt, "
      "gradients, memory_budget, tune, workspace, precision, device or transport; did you "
      "mean 'threads'?");
}

} // namespace
