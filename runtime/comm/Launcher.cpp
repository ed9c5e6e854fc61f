#include "runtime/comm/Launcher.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <string_view>

namespace sphere::runtime {
namespace {

std::optional<int> readLeadingCount(std::string_view text) {
  int number = 0;
  bool isNumber = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return isNumber && number >= 0 ? std::optional(number) : std::nullopt;
}

std::optional<int> readVariable(const char *name) {
  const char *text = std::getenv(name);
  std::string_view word = text ? text : "";
  return word.find_first_not_of("0123456789") == std::string_view::npos ? readLeadingCount(word)
                                                                        : std::nullopt;
}

/// Slurm lists the tasks of all nodes, as in "4(x2),3" for two nodes of four and one of three.
std::optional<int> countSlurmTasks() {
  const char *text = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  std::istringstream list(text ? text : "");
  int node = readVariable("SLURM_NODEID").value_or(0);
  for (std::string entry; std::getline(list, entry, ',');) {
    size_t times = entry.find('x');
    node -= times == std::string::npos ? 1 : readLeadingCount(entry.substr(times + 1)).value_or(1);
    if (node < 0)
      return readLeadingCount(entry);
  }
  return std::nullopt;
}

} // namespace

std::optional<Launcher> Launcher::find() {
  if (std::optional<int> size = readVariable("OMPI_COMM_WORLD_SIZE"))
    return Launcher{true, false, readVariable("OMPI_COMM_WORLD_RANK").value_or(0), size};
  if (std::optional<int> rank = readVariable("PMI_RANK"))
    return Launcher{false, true, *rank, readVariable("PMI_SIZE")};
  if (std::optional<int> rank = readVariable("PMIX_RANK"))
    return Launcher{false, false, *rank, readVariable("SLURM_STEP_NUM_TASKS")};
  return std::nullopt;
}

// Slurm comes last, since the others often run inside one of its steps.
int countLaunchedNeighbours() {
  for (const char *name : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                           "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"})
    if (std::optional<int> count = readVariable(name))
      return std::max(*count, 1);
  return std::max(countSlurmTasks().value_or(1), 1);
}

std::optional<int> findLocalRank() {
  for (const char *name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
        "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK", "SLURM_LOCALID"})
    if (std::optional<int> rank = readVariable(name))
      return rank;
  return std::nullopt;
}

} // namespace sphere::runtime
