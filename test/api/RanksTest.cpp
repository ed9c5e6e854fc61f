#include "sphere/sphere.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

using namespace sphere;

namespace {

template <typename Work> std::string getError(Work work) {
  try {
    work();
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

/// Sums each entry of a ring of 7 with its two neighbours.
std::string buildNeighbourSum() {
  Graph graph;
  graph.mesh("ring = 1");
  Value x = graph.input<double>("x", {1, 7});
  graph.shardInput("x", "[{}, {ring}]");
  std::vector<double> ones(3, 1);
  Value padded = graph.pad(x, {.amounts = {1, 1}, .mode = PadMode::Circular});
  Value y = graph.conv(padded, graph.constant({ones.data(), {1, 1, 3}}), {.stride = {{1}}});
  graph.output("y", graph.reshard(y, "[{}, {ring}]"));
  graph.shardOutput("y", "[{}, {ring}]");
  return graph.print();
}

TEST(Ranks, AHostPassesItsShards) {
  std::string source = buildNeighbourSum();
  std::vector<double> x(7);
  std::iota(x.begin(), x.end(), 0);
  std::vector<double> y(7);
  auto runRank = [&](const Communicator &end) {
    Program program(source, {.mesh = "ring=3", .communicator = end});
    sphere_shard_info shard = program.inputShards()[0];
    int64_t count = program.inputs()[0].shape[1];
    EXPECT_EQ(shard.global_shape[1], 7);
    EXPECT_EQ(count, end.rank() == 0 ? 3 : 2);
    program.run({{&x[shard.offset[1]], {1, count}}},
                {{&y[program.outputShards()[0].offset[1]], {1, count}}});
    EXPECT_EQ(program.bytesSent(), 16);
    EXPECT_EQ(end.bytesSent(), 16);
  };
  {
    std::vector<std::jthread> threads;
    for (const Communicator &end : Communicator::threads(3))
      threads.emplace_back(runRank, end);
  }
  EXPECT_EQ(y, (std::vector<double>{7, 3, 6, 9, 12, 15, 11}));
}

TEST(Ranks, TheBuilderRefusesBadShardingsAtTheirCall) {
  Graph graph;
  Value x = graph.input("x", {4, 6});
  auto expectError = [](const std::string &message, const char *cause) {
    EXPECT_NE(message.find(cause), std::string::npos) << message;
    EXPECT_NE(message.find("RanksTest.cpp"), std::string::npos) << message;
  };
  expectError(getError([&] { graph.shardInput("x", "[{a}, {}]"); }), "has no mesh yet");
  expectError(getError([&] { graph.mesh("a = 0"); }), "positive size");
  graph.mesh("a = 2");
  expectError(getError([&] { graph.mesh("b = 2"); }), "has a mesh already");
  expectError(getError([&] { graph.shardInput("z", "[{a}, {}]"); }), "no 'z' to shard");
  expectError(getError([&] { graph.shardInput("x", "[{a}"); }), "in the sharding of 'x'");
  expectError(getError([&] { graph.reshard(x, "[{a}, {a}]"); }), "twice");
  Pad globe{.amounts = {1, 1, 1, 1}, .mode = PadMode::Geodesic, .poleRows = {{true, false}}};
  EXPECT_EQ(graph.shape(graph.pad(x, globe)), (Graph::Shape{6, 8}));
}

TEST(Ranks, NeedACommunicator) {
  EXPECT_EQ(getError([] { Program(buildNeighbourSum(), {.mesh = "ring=2"}); }),
            "the mesh ring=2 has 2 ranks, but the graph was compiled without a communicator");
  EXPECT_NE(getError([] { Communicator::threads(0); }), "");
  EXPECT_NE(getError([] { Communicator::threads(2, -1); }), "");
}

} // namespace
