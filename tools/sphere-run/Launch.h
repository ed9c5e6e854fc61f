// Running ranks so that a failure, wherever it begins, is printed once and ends them all.

#pragma once

#include "runtime/comm/Communicator.h"

namespace sphere::run {

/// For an error before the ranks have connected, which the other ranks probably have too.
void printErrorOfRank(const std::exception &error, int rank);

/// Runs `work` on each end in a thread of its own, and throws the error that came first.
void runAsThreads(const std::vector<std::shared_ptr<runtime::Communicator>> &ends,
                  const std::function<void(const std::shared_ptr<runtime::Communicator> &)> &work);

/// Runs `work` as this process's rank, and returns the exit status.
int runAsProcess(runtime::Communicator &communicator, const std::function<void()> &work);

} // namespace sphere::run
