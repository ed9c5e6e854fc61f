/* Runs a saved program as a weather centre's model would: linked to the runtime alone, with
 * floating-point traps on, and forbidden to make memory executable. Rank R reads input N from the
 * file in.R.N, and writes out.R.N. The ranks are those of MPI with -DWITH_MPI, and otherwise as
 * many threads as the second argument says. */

#define _GNU_SOURCE /* NOLINT(*-reserved-*) */
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sphere/sphere.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { MOST_TENSORS = 64, MOST_RANKS = 16 };

static const char *path;

static void require(int holds, const char *problem) {
  if (!holds) {
    fprintf(stderr, "error: %s\n", problem);
    exit(1);
  }
}

static void check(sphere_error *error) { require(!error, sphere_error_message(error)); }

/* As SELinux's execmem: only a file may be mapped as code, and never writable. QEMU, which has no
 * seccomp, needs such memory itself. */
static void forbidExecutableMemory(void) {
#ifdef __x86_64__
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 8),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 5, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_WRITE, 2, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_ANONYMOUS, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  require(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED,
          "executable memory could not be forbidden");
#endif
}

static size_t countBytes(const DLTensor *tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; ++axis)
    bytes *= tensor->shape[axis];
  return bytes;
}

static DLTensor allocate(const sphere_tensor_info *info) {
  DLTensor tensor = {NULL, {kDLCPU, 0}, info->ndim, info->dtype, (int64_t *)info->shape};
  tensor.data = malloc(countBytes(&tensor) + 1);
  return tensor;
}

static void transfer(const DLTensor *tensor, int writes, int rank, size_t number) {
  char name[64];
  snprintf(name, sizeof(name), "%s.%d.%zu", writes ? "out" : "in", rank, number);
  FILE *file = fopen(name, writes ? "w" : "r");
  size_t bytes = countBytes(tensor);
  require(file && bytes == (writes ? fwrite(tensor->data, 1, bytes, file)
                                   : fread(tensor->data, 1, bytes, file)),
          name);
  fclose(file);
}

static void *runRank(void *ranks) {
  int rank = sphere_communicator_rank(ranks);
  sphere_program *program = NULL;
  check(sphere_load(path, NULL, ranks, &program));
  size_t inputCount = sphere_program_input_count(program);
  size_t outputCount = sphere_program_output_count(program);
  require(inputCount <= MOST_TENSORS && outputCount <= MOST_TENSORS, "too many tensors");
  DLTensor inputs[MOST_TENSORS], outputs[MOST_TENSORS];
  sphere_tensor_info info;
  for (size_t i = 0; i < inputCount; ++i) {
    check(sphere_program_input(program, i, &info));
    inputs[i] = allocate(&info);
    transfer(&inputs[i], 0, rank, i);
  }
  for (size_t i = 0; i < outputCount; ++i) {
    check(sphere_program_output(program, i, &info));
    outputs[i] = allocate(&info);
  }
  check(sphere_program_run(program, inputs, inputCount, outputs, outputCount));
  for (size_t i = 0; i < outputCount; ++i)
    transfer(&outputs[i], 1, rank, i);
  sphere_program_destroy(program);
  return NULL;
}

static void harden(void) {
  forbidExecutableMemory();
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
}

int main(int count, char **words) {
  require(count == 3, "usage: RunSaved FILE.so RANKS");
  path = words[1];
  sphere_communicator *ranks[MOST_RANKS];
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
  harden();
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  check(sphere_communicator_create_mpi((void *)(intptr_t)copy, 60, ranks));
  runRank(ranks[0]);
  sphere_communicator_destroy(ranks[0]);
  MPI_Comm_free(&copy);
  MPI_Finalize();
#else
  harden();
  int size = (int)strtol(words[2], NULL, 10);
  require(size <= MOST_RANKS, "too many ranks");
  check(sphere_communicator_create_threads(size, 600, ranks));
  pthread_t threads[MOST_RANKS];
  for (int rank = 0; rank < size; ++rank)
    pthread_create(&threads[rank], NULL, runRank, ranks[rank]);
  for (int rank = 0; rank < size; ++rank)
    pthread_join(threads[rank], NULL);
#endif
  return 0;
}
