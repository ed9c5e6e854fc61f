// Plans and kernels that are written by hand, in a program that links only the runtime.

#include "runtime/Executable.h"
#include "runtime/Error.h"
#include "runtime/comm/Threads.h"

#include <gtest/gtest.h>

#include <cmath>
#include <future>

using namespace sphere;
using namespace sphere::runtime;
using Space = BufferRef::Space;
using Numbers = std::array<double, 3>;

namespace {

void multiply(void *const *arguments, void *, int64_t begin, int64_t end, int64_t) {
  auto at = [&](int argument) { return static_cast<double *>(arguments[argument]); };
  for (int64_t i = begin; i < end; ++i)
    at(2)[i] = at(0)[i] * at(1)[i];
}

/// y = (x w)², through the arena, where the table w holds the weights of three Gaussian rings.
Plan makePlan() {
  Plan plan{{{{"x", ElementType::F64, {3}}}, {{"y", ElementType::F64, {3}}}}};
  tables::Grid grid{tables::GridKind::LegendreGauss, 3, 1};
  tables::Recipe weights{tables::ProfileRecipe{tables::Profile::RingWeight, grid, grid},
                         ElementType::F64};
  plan.tables = {{weights, tables::getTableBytes(weights)}};
  plan.steps = {
      {.arguments = {{Space::Input, 0}, {Space::Table, 0}, {Space::Arena, 0}}, .itemCount = 3},
      {.arguments = {{Space::Arena, 0}, {Space::Arena, 0}, {Space::Output, 0}}, .itemCount = 3}};
  plan.arenaBytes = 256;
  plan.bytesSent = {0};
  return plan;
}

Numbers run(Executable &executable, Numbers x, std::optional<LentWorkspace> lent = std::nullopt) {
  Numbers y{};
  executable.run(std::array<void *, 1>{x.data()}, std::array<void *, 1>{y.data()}, lent);
  return y;
}

/// The weights are in the ratio 5 : 8 : 5, and add up to 2.
void expectResult(const Numbers &y) {
  for (auto [i, product] : {std::pair(0, 1 * 5), {1, 2 * 8}, {2, 3 * 5}})
    EXPECT_NEAR(y[i], std::pow(product / 9.0, 2), 1e-12);
}

std::unique_ptr<Executable> load(Plan plan, auto code, const LoadOptions &options = {}) {
  LoadReport report;
  return Executable::load(std::move(plan), std::move(code), options, report);
}

void expectRefusal(const char *cause, const std::function<void()> &work) {
  try {
    work();
    ADD_FAILURE() << "no error";
  } catch (const Error &error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, error.what());
  }
}

TEST(Executable, RunsOnTheCpuInItsOwnOrALentWorkspace) {
  auto executable = load(makePlan(), CpuCode{{multiply}});
  expectResult(run(*executable, {1, 2, 3}));
  std::vector<std::byte> memory(executable->getWorkspaceBytes());
  expectResult(run(*executable, {1, 2, 3}, LentWorkspace{memory}));
  expectRefusal("the target cuda", [&] { executable->synchronise(nullptr); });
}

TEST(Executable, KeepsItsCodeAlive) {
  CpuCode code{{multiply}, std::make_shared<int>()};
  std::weak_ptr<void> owner = code.owner;
  auto executable = load(makePlan(), std::move(code));
  EXPECT_FALSE(owner.expired());
  executable.reset();
  EXPECT_TRUE(owner.expired());
}

/// Each rank sends its x w to the other, which squares it.
Plan makeShardedPlan(int rank) {
  Plan plan = makePlan();
  BufferRef received{Space::Arena, 64};
  plan.exchanges = {{.sends = {{1 - rank, {Space::Arena, 0}, sizeof(Numbers)}},
                     .receives = {{1 - rank, received, sizeof(Numbers)}}}};
  plan.steps[1].arguments = {received, received, {Space::Output, 0}};
  plan.steps.insert(plan.steps.begin() + 1, {{Step::Kind::Start}, {Step::Kind::Wait}});
  plan.mesh = "polar=2";
  plan.bytesSent = {sizeof(Numbers), sizeof(Numbers)};
  return plan;
}

TEST(Executable, PassesMessagesBetweenRanks) {
  auto ends = connectThreads(2, 60);
  auto runRank = [&](int rank, Numbers x) {
    return run(*load(makeShardedPlan(rank), CpuCode{{multiply}}, {ends[rank]}), x);
  };
  auto other = std::async(std::launch::async, runRank, 1, Numbers{1, 2, 3});
  expectResult(runRank(0, {}));
  EXPECT_EQ(other.get(), Numbers{});
  expectRefusal("the mesh polar=2 has 2 ranks",
                [] { load(makeShardedPlan(0), CpuCode{{multiply}}); });
}

#ifdef SPHERE_STAND_INS
TEST(Executable, RunsOnTheEmulatedGpuFromStoredCode) {
  setenv("SPHERE_CUDA_LIBRARY_PATH", SPHERE_STAND_INS, 1);
  Plan plan = makePlan();
  for (Step &step : plan.steps)
    step.blockThreads = 32;
  size_t fetched = 0;
  // To the stand-in for the driver, a cubin is an architecture and a source.
  auto fetch = [&](const std::vector<std::string> &keys, int architecture, LoadReport &) {
    fetched += keys.size();
    return std::vector(keys.size(), "sm_" + std::to_string(architecture) + R"(
#include "Basics.cuh"

void sphere_kernel(const double *a, const double *b, double *c) {
  if (threadIdx.x == 0)
    c[blockIdx.x] = a[blockIdx.x] * b[blockIdx.x];
})");
  };
  auto first = load(plan, CudaCode{{"multiply"}, fetch});
  auto second = load(plan, CudaCode{{"multiply"}, fetch});
  EXPECT_EQ(fetched, 1);
  first.reset();
  expectResult(run(*second, {1, 2, 3}));
  expectRefusal("sm_75", [&] { load(plan, CudaCode{{"multiply"}, fetch, 75}); });
}
#endif

} // namespace
