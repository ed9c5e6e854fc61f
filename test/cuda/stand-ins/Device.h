// The host's end of the emulated GPU. The caller holds the machine's mutex.

#pragma once

#include "runtime/ElementType.h"
#include "test/cuda/stand-ins/Machine.h"

#include <span>

namespace stand_in::device {

uint64_t allocate(size_t bytes);
void release(uint64_t address);
void write(const void *address, const void *data, size_t bytes);
void read(void *data, const void *address, size_t bytes);

/// Returns the kernel's number. It is compiled at the next launch, with all others that are new.
size_t addKernel(const std::string &source);
void launch(size_t kernel, unsigned blocks, unsigned threads, unsigned sharedBytes,
            std::span<const char> parameters);

std::vector<double> readNumbers(const void *address, size_t count, sphere::ElementType element);
void writeNumbers(const void *address, const std::vector<double> &numbers,
                  sphere::ElementType element);

} // namespace stand_in::device
