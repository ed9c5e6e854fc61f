/* The C interface of libsphere: compile a graph, and run it on DLPack tensors.
 *
 * A function that can fail returns NULL on success, and otherwise an error that the caller must
 * destroy. No function aborts, and a failed call leaves its arguments as they were.
 *
 * A call raises no floating-point trap, rounds to nearest, and leaves the thread's floating-point
 * flags and settings as it found them. */

#ifndef SPHERE_SPHERE_H
#define SPHERE_SPHERE_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPHERE_API __attribute__((visibility("default")))

typedef struct sphere_error sphere_error;
typedef struct sphere_program sphere_program;
typedef struct sphere_graph sphere_graph;
typedef struct sphere_communicator sphere_communicator;

/* A tensor of one graph. */
typedef int64_t sphere_value;

/* An argument or a result; on a mesh, this rank's part of it. The pointers are valid as long as the
 * program. */
typedef struct {
  const char *name;
  DLDataType dtype;
  int32_t ndim;
  const int64_t *shape;
} sphere_tensor_info;

/* Where this rank's part lies in the global tensor. Both lists have one entry for each axis. */
typedef struct {
  const int64_t *global_shape;
  const int64_t *offset;
  /* The global values are the sum of `terms` ranks' parts, of which this is number `term`. */
  int64_t term;
  int64_t terms;
  /* Counts from 0 among the ranks that hold the same values. */
  int64_t replica;
} sphere_shard_info;

/* An ncclUniqueId. */
typedef struct {
  char bytes[128];
} sphere_nccl_id;

/* The place in the host's source that errors about an op point to. `file` may be NULL. */
typedef struct {
  const char *file;
  uint32_t line;
  uint32_t column;
} sphere_location;

SPHERE_API const char *sphere_version(void);

/* Valid until the error is destroyed. */
SPHERE_API const char *sphere_error_message(const sphere_error *error);
SPHERE_API void sphere_error_destroy(sphere_error *error);

/* Compiles `length` bytes of MLIR text or bytecode. Errors are located in a file called
 * `source_name`, which may be NULL. `options` is NULL or a NULL-terminated list of
 *
 *   "target=cpu"      the default; or "target=cuda"; or "target=interpreter", the f64 reference
 *   "threads=N"       by default, as many as the cores that the caller may use
 *   "function=NAME"   which function to compile, if the module has several
 *   "mesh=A=N,B=M"    other sizes for the axes A and B of the graph's mesh
 *
 *   "derive=KIND"     a derivative instead: value_and_gradient, vjp, jvp, forward or backward
 *   "wrt=X,W"         the arguments to differentiate by; by default all
 *   "gradients=summed"  the default; partial leaves each rank its term of a replicated gradient
 *   "memory_budget=2.5GB"  computes again what does not fit among a rank's intermediate results
 *   "workspace=own"   the default; lent reserves none, for a host that calls sphere_program_run_in
 *
 * and, which other targets than cuda ignore,
 *
 *   "precision=full"  the default; or tf32 or bf16, to which tensor cores may round f32 factors
 *   "device=N"        by default, that of the current context, or else one chosen by the rank
 *   "transport=best"  NCCL if all ranks can use it, else host memory and a warning; or nccl, host
 */
SPHERE_API sphere_error *sphere_compile(const char *source, size_t length, const char *source_name,
                                        const char *const *options, sphere_program **program);
SPHERE_API void sphere_program_destroy(sphere_program *program);

SPHERE_API size_t sphere_program_input_count(const sphere_program *program);
SPHERE_API size_t sphere_program_output_count(const sphere_program *program);
SPHERE_API sphere_error *sphere_program_input(const sphere_program *program, size_t index,
                                              sphere_tensor_info *info);
SPHERE_API sphere_error *sphere_program_output(const sphere_program *program, size_t index,
                                               sphere_tensor_info *info);

/* The kernels, the algorithms and their costs, for people: the wording may change. Valid as long
 * as the program. */
SPHERE_API const char *sphere_program_explain(const sphere_program *program);

/* What is legal in the graph but likely not meant, as located lines; empty if there is nothing.
 * Valid as long as the program. */
SPHERE_API const char *sphere_program_warnings(const sphere_program *program);

/* Reads `inputs` and fills `outputs`, in the order of the function's signature. All are row-major
 * CPU tensors without gaps, of exactly the graph's types. No output overlaps another tensor, except
 * that one with `sphere.updates` may be its input. Several threads may run one program at once. For
 * the target cuda, it copies them to the GPU and back, and waits. */
SPHERE_API sphere_error *sphere_program_run(sphere_program *program, const DLTensor *inputs,
                                            size_t input_count, const DLTensor *outputs,
                                            size_t output_count);

/* The same for the target cuda, on tensors of one GPU that start on multiples of 16 bytes. It only
 * gives work to `stream`, a CUstream or cudaStream_t, in that stream's context; NULL is the default
 * stream. It copies nothing and does not wait, unless messages go through host memory. It may be
 * captured in a CUDA graph, which the program must outlive. */
SPHERE_API sphere_error *sphere_program_launch(sphere_program *program, const DLTensor *inputs,
                                               size_t input_count, const DLTensor *outputs,
                                               size_t output_count, void *stream);
/* Waits for `stream`. Unlike CUDA's own wait, it ends with an error if another rank or NCCL fails,
 * or at the communicator's time-out. */
SPHERE_API sphere_error *sphere_program_synchronize(sphere_program *program, void *stream);

/* A run keeps its intermediate results in a workspace, which the program allocates and holds. With
 * these functions the host lends one instead, so that many programs can share the same memory.
 *
 * It has at least `sphere_program_workspace_bytes`, is on the device of the tensors, and overlaps
 * none of them. It may start anywhere and hold anything. It is free again when the run, or the
 * stream's work, has ended; but after a failure on a mesh, late messages may still reach it. */
SPHERE_API size_t sphere_program_workspace_bytes(const sphere_program *program);
/* Not for the target cuda. */
SPHERE_API sphere_error *sphere_program_run_in(sphere_program *program, const DLTensor *inputs,
                                               size_t input_count, const DLTensor *outputs,
                                               size_t output_count, void *workspace,
                                               size_t workspace_bytes);
SPHERE_API sphere_error *sphere_program_launch_in(sphere_program *program, const DLTensor *inputs,
                                                  size_t input_count, const DLTensor *outputs,
                                                  size_t output_count, void *workspace,
                                                  size_t workspace_bytes, void *stream);

/* Ranks. A communicator is one rank's end of a group. A rank that waits for another for longer than
 * `timeout_seconds` gives up; 0 means 600. */

/* All ranks of `mpi_comm`, an MPI_Comm of Open MPI, call this; sphere works on a copy of it. NULL
 * means MPI_COMM_WORLD, and then sphere starts MPI unless the host has, and ends it at exit. */
SPHERE_API sphere_error *sphere_communicator_create_mpi(void *mpi_comm, double timeout_seconds,
                                                        sphere_communicator **communicator);
/* Fills `communicators` with the ends of `size` ranks in this process, each for its own thread. */
SPHERE_API sphere_error *sphere_communicator_create_threads(int32_t size, double timeout_seconds,
                                                            sphere_communicator **communicators);
/* Graphs on GPUs start NCCL over any of those by themselves. For a host without MPI, one rank makes
 * an id and hands it to the others, and all join with it. A `device` of -1 is chosen as above. */
SPHERE_API sphere_error *sphere_nccl_create_id(sphere_nccl_id *id);
SPHERE_API sphere_error *sphere_communicator_create_nccl(const sphere_nccl_id *id, int32_t rank,
                                                         int32_t size, int32_t device,
                                                         double timeout_seconds,
                                                         sphere_communicator **communicator);
/* All ranks of `nccl_comm`, an ncclComm_t, call this; sphere works on a copy of it. */
SPHERE_API sphere_error *sphere_communicator_copy_nccl(void *nccl_comm, double timeout_seconds,
                                                       sphere_communicator **communicator);
/* Programs keep their communicator alive. */
SPHERE_API void sphere_communicator_destroy(sphere_communicator *communicator);

SPHERE_API int32_t sphere_communicator_rank(const sphere_communicator *communicator);
SPHERE_API int32_t sphere_communicator_size(const sphere_communicator *communicator);
/* What this rank has handed to the transport in all runs so far. */
SPHERE_API int64_t sphere_communicator_bytes_sent(const sphere_communicator *communicator);
/* For a host that cannot make a call that the other ranks make: theirs fail with `reason` at once,
 * instead of timing out. A run that fails does this itself. The communicator is unusable after it.
 */
SPHERE_API void sphere_communicator_abort(sphere_communicator *communicator, const char *reason);

/* `sphere_compile` for the rank of `communicator`, whose size must be that of the graph's mesh. All
 * its ranks compile, and later run, the same programs in the same order. If one cannot compile, all
 * get its error, and the communicator stays usable. */
SPHERE_API sphere_error *sphere_compile_sharded(const char *source, size_t length,
                                                const char *source_name, const char *const *options,
                                                sphere_communicator *communicator,
                                                sphere_program **program);
SPHERE_API sphere_error *sphere_program_input_shard(const sphere_program *program, size_t index,
                                                    sphere_shard_info *info);
SPHERE_API sphere_error *sphere_program_output_shard(const sphere_program *program, size_t index,
                                                     sphere_shard_info *info);
/* What this rank will send in each run. */
SPHERE_API int64_t sphere_program_bytes_sent(const sphere_program *program);

/* Building a graph op by op, on one thread at a time. sphere.hpp wraps this in typed functions. */
SPHERE_API sphere_error *sphere_graph_create(sphere_graph **graph);
SPHERE_API void sphere_graph_destroy(sphere_graph *graph);

SPHERE_API sphere_error *sphere_graph_add_input(sphere_graph *graph, const sphere_tensor_info *info,
                                                sphere_location location, sphere_value *value);
/* Copies the data. */
SPHERE_API sphere_error *sphere_graph_add_constant(sphere_graph *graph, const DLTensor *data,
                                                   sphere_location location, sphere_value *value);
/* Adds a model op or an elementwise op, such as "sphere.resample" or "math.tanh". `attributes` is
 * NULL or the inside of an MLIR attribute dictionary. The type of the result is inferred, except
 * that reshape and broadcast need `shape = array<i64: ...>` and conversions `type = f32` or f64. */
SPHERE_API sphere_error *sphere_graph_add_op(sphere_graph *graph, const char *name,
                                             const sphere_value *operands, size_t operand_count,
                                             const char *attributes, sphere_location location,
                                             sphere_value *value);
SPHERE_API sphere_error *sphere_graph_add_output(sphere_graph *graph, const char *name,
                                                 sphere_value value, sphere_location location);
/* Gives the graph its mesh, @mesh, with `axes` such as "polar = 2, azimuth = 2". */
SPHERE_API sphere_error *sphere_graph_set_mesh(sphere_graph *graph, const char *axes,
                                               sphere_location location);
/* `sharding` is what follows the mesh in a #sphere.sharding, such as "[{}, {polar}, {azimuth}]". */
SPHERE_API sphere_error *sphere_graph_shard_input(sphere_graph *graph, const char *name,
                                                  const char *sharding, sphere_location location);
SPHERE_API sphere_error *sphere_graph_shard_output(sphere_graph *graph, const char *name,
                                                   const char *sharding, sphere_location location);
/* The type of `value`, with an empty name. The pointers are valid as long as the graph. */
SPHERE_API sphere_error *sphere_graph_get_type(const sphere_graph *graph, sphere_value value,
                                               sphere_tensor_info *info);
/* The MLIR text, for sphere_compile or a file. Valid until the next call on the graph. */
SPHERE_API sphere_error *sphere_graph_print(sphere_graph *graph, const char **text);

#ifdef __cplusplus
}
#endif

#endif
