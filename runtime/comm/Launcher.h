// What mpirun, srun and their like tell a process through its environment. A process that one of
// their ranks has started inherits all of that, so it is a hint and never a reason to start MPI.

#pragma once

#include <optional>

namespace sphere::runtime {

struct Launcher {
  /// Empty unless the environment is that of a rank of MPI.
  static std::optional<Launcher> find();

  /// Else it speaks PMI or PMIx, as MPICH's mpiexec and srun do.
  bool isOpenMpi;
  /// The first of those two, which Open MPI no longer speaks.
  bool speaksPmi;
  int rank;
  std::optional<int> size;
};

/// The processes that any launcher has started on this machine, or else 1.
int countLaunchedNeighbours();
/// The number of this process among those, if a launcher of MPI says it.
std::optional<int> findLocalRank();

} // namespace sphere::runtime
