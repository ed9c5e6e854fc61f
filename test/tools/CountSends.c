/* Preloaded, this counts a rank's bytes through MPI's profiling interface, by tag. At exit it
 * writes those of tag 0 to the file sent.RANK. */

#define _GNU_SOURCE /* NOLINT(*-reserved-*) */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static long long bytesSent;

__attribute__((visibility("default"))) int MPI_Isend(const void *data, int count, void *type,
                                                     int to, int tag, void *communicator,
                                                     void **request) {
  int (*getSize)(void *, int *) = (int (*)(void *, int *))dlsym(RTLD_DEFAULT, "PMPI_Type_size");
  __typeof__(&MPI_Isend) send = (__typeof__(&MPI_Isend))dlsym(RTLD_DEFAULT, "PMPI_Isend");
  int size = 0;
  getSize(type, &size);
  if (tag == 0)
    bytesSent += (long long)count * size;
  return send(data, count, type, to, tag, communicator, request);
}

__attribute__((destructor)) static void writeCount(void) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  char path[32];
  FILE *file = rank && snprintf(path, sizeof(path), "sent.%s", rank) > 0 ? fopen(path, "w") : NULL;
  if (file) {
    fprintf(file, "%lld\n", bytesSent);
    fclose(file);
  }
}
