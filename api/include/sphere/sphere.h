/**
 * @file
 * The C interface of libsphere. It compiles a graph into a program, and runs that program on DLPack
 * tensors. Start with sphere_compile() and sphere_program_run().
 *
 * The small libsphere-runtime runs saved programs without the compiler. It has sphere_load(), and
 * the functions of errors, programs and communicators. Link one of the two libraries, not both.
 *
 * These rules hold for all functions:
 *
 * - A function that can fail returns NULL on success. Otherwise it returns a sphere_error, which
 *   you must destroy.
 * - No function ends the process. A failed call leaves its arguments as they were, except that a
 *   run that fails midway may have written anything to its outputs.
 * - A function that creates an object returns it through its last parameter. You own that object,
 *   and free it with the matching `destroy` function, which also accepts NULL.
 * - A call raises no floating-point trap and rounds to nearest. It leaves the thread's
 *   floating-point flags and settings as it found them.
 */

#ifndef SPHERE_SPHERE_H
#define SPHERE_SPHERE_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Marks a function that the library exports. */
#define SPHERE_API __attribute__((visibility("default")))

/**
 * The reason why a call failed. Read it with sphere_error_message(), and free it with
 * sphere_error_destroy().
 */
typedef struct sphere_error sphere_error;

/**
 * A compiled graph, which you can run as often as you like. It is compiled for fixed shapes, and
 * holds its tables until it is destroyed.
 */
typedef struct sphere_program sphere_program;

/**
 * A graph that you build op by op, as an alternative to writing its MLIR text. Use it from one
 * thread at a time. The C++ class sphere::Graph wraps it in typed methods.
 */
typedef struct sphere_graph sphere_graph;

/**
 * The object through which one rank exchanges messages with the other ranks of its group. A graph
 * whose mesh has several ranks needs one communicator for each rank.
 *
 * Every function that creates a communicator takes `timeout_seconds`. A rank that has waited that
 * long for another gives up with an error. A time-out of 0 means the default, 600 seconds.
 */
typedef struct sphere_communicator sphere_communicator;

/** Identifies a tensor in a sphere_graph. It has a meaning only in the graph that returned it. */
typedef int64_t sphere_value;

/**
 * The name and the type of an input or an output. On a mesh, it describes the shard that this rank
 * holds. The pointers are valid as long as the program, trainer or graph that filled them in.
 */
typedef struct {
  /** The name that the graph gives to the tensor. */
  const char *name;
  /**
   * The element type: `kDLFloat` of 16, 32 or 64 bits, `kDLBfloat` of 16 bits, or `kDLComplex` of
   * 64 or 128 bits.
   */
  DLDataType dtype;
  /** The number of axes. */
  int32_t ndim;
  /** The extent of each of the `ndim` axes. */
  const int64_t *shape;
} sphere_tensor_info;

/**
 * Says where the shard that this rank holds lies in the whole tensor. The pointers are valid as
 * long as the program or trainer that filled them in.
 */
typedef struct {
  /** The shape of the whole tensor, with one entry for each axis. */
  const int64_t *global_shape;
  /** For each axis, the index in the whole tensor at which the shard starts. */
  const int64_t *offset;
  /** Which term of a partial sum this rank holds, counted from 0. */
  int64_t term;
  /**
   * How many ranks' shards must be added up to give the true values. It is 1 unless the tensor is a
   * partial sum.
   */
  int64_t terms;
  /**
   * The number of this rank among those that hold the same values, counted from 0. To collect a
   * tensor without duplicates, take only the shards for which this is 0.
   */
  int64_t replica;
} sphere_shard_info;

/** Identifies a group of ranks that connect over NCCL. It has the layout of an `ncclUniqueId`. */
typedef struct {
  /** The opaque contents, which you may copy and send to other processes. */
  char bytes[128];
} sphere_nccl_id;

/* NOLINTBEGIN(performance-enum-size): this is C. */
/** Says which list of numbers sphere_grid_coordinates() gives. Each is also the result of an op. */
typedef enum {
  /** The latitude of each ring in radians, from north to south. */
  SPHERE_GRID_LATITUDES,
  /** The longitude of each point of a ring in radians, from the first eastward. */
  SPHERE_GRID_LONGITUDES,
  /** The quadrature weight of each ring. The weights add up to 2. */
  SPHERE_GRID_WEIGHTS,
  /** The degrees of the coefficients that `sphere.sht` gives by default. */
  SPHERE_GRID_DEGREES,
  /** The orders of those coefficients. */
  SPHERE_GRID_ORDERS
} sphere_coordinate;
/* NOLINTEND(performance-enum-size) */

/** The place in your own source code to which an error about an op will point. */
typedef struct {
  /** The name of the source file, or NULL if the place is unknown. */
  const char *file;
  /** The line in that file, counted from 1. */
  uint32_t line;
  /** The column in that line, counted from 1. */
  uint32_t column;
} sphere_location;

/** Returns the version of the library, as a string that you must not free. */
SPHERE_API const char *sphere_version(void);

/** Returns the text of an error. It is valid until the error is destroyed. */
SPHERE_API const char *sphere_error_message(const sphere_error *error);

/** Frees an error. */
SPHERE_API void sphere_error_destroy(sphere_error *error);

/**
 * Compiles a graph into a program that runs on a single rank.
 *
 * `source` holds `length` bytes of MLIR text or bytecode, and need not end in a zero byte. Errors
 * in the graph are reported as lying in a file called `source_name`, which may be NULL. The library
 * keeps none of the strings.
 *
 * `options` is NULL, or a list of strings that ends in NULL. Each string is one of these:
 *
 * - `"target=cpu"` is the default. The other targets are `cuda`, and `interpreter`, which is a slow
 *   reference that computes in `f64`.
 * - `"threads=N"` sets the number of threads. By default a program uses the cores that the caller
 *   may run on, up to the job's CPU quota; several ranks on one machine share them.
 * - `"function=NAME"` chooses the function to compile, if the source has several.
 * - `"mesh=A=N,B=M"` overrides the sizes of the axes `A` and `B` of the graph's mesh.
 * - `"shapes=X=8,Y=8x3"` fixes the extents that the arguments `X` and `Y` leave open as `?`. Give
 *   each such argument's whole shape, or its extents up to the last `?`.
 * - `"derive=KIND"` compiles a derivative of the graph instead of the graph itself. The kind is
 *   `value_and_gradient`, `vjp`, `jvp`, `forward` or `backward`.
 * - `"wrt=X,W"` names the arguments by which `derive` differentiates. The default is all of them.
 * - `"gradients=summed"` is the default: the ranks add up the gradient of an argument that several
 *   of them hold. With `partial`, each rank gets only its own term of that sum.
 * - `"memory_budget=2.5GB"` limits the memory for each rank's intermediate results. Results that do
 *   not fit are dropped, and computed again when they are needed.
 * - `"tune=false"` is the default. With `true`, the compile times other schedules for the CPU's
 *   kernels, uses the fastest, and keeps them in the disk cache. The first such compile may take
 *   two minutes, and results may be rounded differently.
 * - `"workspace=own"` is the default: the program allocates its workspace when it is compiled. With
 *   `lent` it does not, which suits a host that calls sphere_program_run_in() or
 *   sphere_program_launch_in().
 *
 * `"precision=full"` is the default. With `high`, `tf32` or `bf16`, matrix hardware may round the
 * `f32` factors of a product to 16, 11 or 8 significant bits.
 *
 * Two more options concern the target `cuda`, and the other targets ignore them:
 *
 * - `"device=N"` chooses the GPU. The default is the GPU of the current CUDA context. Without a
 *   context, it is the rank's number on this machine, modulo the number of GPUs.
 * - `"transport=best"` is the default: ranks exchange messages over NCCL if all of them can use it,
 *   and otherwise through host memory, with a warning. `nccl` and `host` insist on one of the two.
 *
 * The call fails if the graph or an option is invalid. It prints no warnings;
 * sphere_program_warnings() returns them.
 */
SPHERE_API sphere_error *sphere_compile(const char *source, size_t length, const char *source_name,
                                        const char *const *options, sphere_program **program);

/**
 * Compiles a graph ahead of time, for all ranks of its mesh, and writes it to the file `path`.
 * sphere_load() makes a program of that file. The file appears whole or not at all.
 *
 * The first four parameters are those of sphere_compile(), and `options` may have two more:
 *
 * - `"cpu=NAME"` chooses the processor, such as `x86-64-v3`, `znver4` or `neoverse-v2`. The default
 *   is that of this machine.
 * - `"arch=sm_NN"` chooses the GPU for the target `cuda`. The default is that of this machine, or
 *   `sm_90` if it has none.
 *
 * The file also holds the `weight_count` tensors in `weights`, which may be none. Each is the whole
 * of the argument that `weight_names` names, even if the graph shards it. The loaded program takes
 * only the other arguments.
 */
SPHERE_API sphere_error *sphere_save(const char *source, size_t length, const char *source_name,
                                     const char *const *options, const char *const *weight_names,
                                     const DLTensor *weights, size_t weight_count,
                                     const char *path);

/**
 * Makes a program of a file that sphere_save() or `sphere-run --save` has written. Load only files
 * that you trust, since they hold machine code.
 *
 * `communicator` may be NULL for a program of one rank. Otherwise all its ranks must make this
 * call, as for sphere_compile_sharded(). `options` may set `threads`, `workspace`, `device` and
 * `transport`, as for sphere_compile(). The call fails if the file is damaged, or is for another
 * processor or number of ranks.
 *
 * libsphere-runtime has no compiler, and also refuses a file of another version of sphere. The full
 * libsphere compiles the graph in such a file again, with a warning. With `"recompile=true"` it
 * does so for any file, for this machine, and then takes all options of sphere_compile().
 */
SPHERE_API sphere_error *sphere_load(const char *path, const char *const *options,
                                     sphere_communicator *communicator, sphere_program **program);

/** Frees a program. On a GPU, it first waits for the program's launches to finish. */
SPHERE_API void sphere_program_destroy(sphere_program *program);

/** Returns the number of inputs that the program takes. */
SPHERE_API size_t sphere_program_input_count(const sphere_program *program);

/** Returns the number of outputs that the program gives. */
SPHERE_API size_t sphere_program_output_count(const sphere_program *program);

/** Fills `info` with the name and the type of input number `index`, counted from 0. */
SPHERE_API sphere_error *sphere_program_input(const sphere_program *program, size_t index,
                                              sphere_tensor_info *info);

/** Fills `info` with the name and the type of output number `index`, counted from 0. */
SPHERE_API sphere_error *sphere_program_output(const sphere_program *program, size_t index,
                                               sphere_tensor_info *info);

/**
 * Returns a description of the program's plan: its kernels, the algorithms that were chosen, and
 * their costs. The text is meant for people, and its wording may change. It is valid as long as the
 * program.
 */
SPHERE_API const char *sphere_program_explain(const sphere_program *program);

/**
 * Returns warnings about things in the graph that are legal but probably not meant, each with its
 * place in the source. The text is empty if there are none, and is valid as long as the program.
 */
SPHERE_API const char *sphere_program_warnings(const sphere_program *program);

/**
 * Runs the program: it reads `inputs`, fills `outputs`, and returns when they are complete.
 *
 * You allocate the outputs, and both lists follow the order of the graph's arguments and results.
 * Every tensor must be in CPU memory, be contiguous in row-major order, and have exactly the shape
 * and the element type that sphere_program_input() or sphere_program_output() reports. No output
 * may overlap another tensor. The one exception is a result with the attribute `sphere.updates`,
 * which may be given the very memory of the argument that it updates.
 *
 * For the target `cuda`, the call copies the inputs to the GPU and the outputs back.
 *
 * Several threads may run one program at once. On a mesh, all ranks must make the call. If it fails
 * on one of them, it fails on the others too, and their communicator cannot be used again.
 */
SPHERE_API sphere_error *sphere_program_run(sphere_program *program, const DLTensor *inputs,
                                            size_t input_count, const DLTensor *outputs,
                                            size_t output_count);

/**
 * Starts a program of the target `cuda` on tensors that are already on a GPU, and returns without
 * waiting for it.
 *
 * The tensors follow the rules of sphere_program_run(), except that they must all be on one GPU and
 * start at multiples of 16 bytes. They must stay alive until the work has ended. `stream` is a
 * `CUstream` or a `cudaStream_t`, or NULL for the default stream. The call only queues work on that
 * stream, in the stream's own context. It neither copies nor waits, unless ranks exchange their
 * messages through host memory.
 *
 * A launch can be captured in a CUDA graph, unless its messages go through host memory or it has a
 * `sphere.kfac_inverse`. The program must outlive that CUDA graph.
 */
SPHERE_API sphere_error *sphere_program_launch(sphere_program *program, const DLTensor *inputs,
                                               size_t input_count, const DLTensor *outputs,
                                               size_t output_count, void *stream);

/**
 * Waits until the work on `stream` has ended. Prefer this to CUDA's own wait on a mesh: it returns
 * an error, instead of hanging, if another rank or NCCL fails, or when the communicator's time-out
 * has passed.
 */
SPHERE_API sphere_error *sphere_program_synchronize(sphere_program *program, void *stream);

/**
 * Returns the size of the workspace that sphere_program_run_in() and sphere_program_launch_in()
 * need.
 *
 * A run keeps its intermediate results in a workspace, which the program normally allocates and
 * holds. If you have many programs, you can save memory by compiling them with the option
 * `workspace=lent`, and lending the same block to each run in turn.
 *
 * The block must have at least this size, be on the same device as the tensors, and overlap none of
 * them. It needs no alignment, and its contents do not matter. It is free again when the run, or
 * the work on the stream, has ended. After a failure on a mesh, however, late messages may still be
 * written to it.
 */
SPHERE_API size_t sphere_program_workspace_bytes(const sphere_program *program);

/**
 * Does what sphere_program_run() does, in a workspace that you lend. The rules for the workspace
 * are at sphere_program_workspace_bytes(). For the target `cuda`, use sphere_program_launch_in()
 * instead.
 */
SPHERE_API sphere_error *sphere_program_run_in(sphere_program *program, const DLTensor *inputs,
                                               size_t input_count, const DLTensor *outputs,
                                               size_t output_count, void *workspace,
                                               size_t workspace_bytes);

/**
 * Does what sphere_program_launch() does, in a workspace of GPU memory that you lend. The rules for
 * the workspace are at sphere_program_workspace_bytes().
 */
SPHERE_API sphere_error *sphere_program_launch_in(sphere_program *program, const DLTensor *inputs,
                                                  size_t input_count, const DLTensor *outputs,
                                                  size_t output_count, void *workspace,
                                                  size_t workspace_bytes, void *stream);

/**
 * Creates a communicator over MPI. All ranks of `mpi_comm` must make this call.
 *
 * Sphere uses the MPI library that your process has loaded: Open MPI, or one with the ABI of MPICH.
 * `mpi_comm` is an `MPI_Comm`; write `(void *)(intptr_t)comm`, which suits both. Sphere works on a
 * copy of it, so its messages never mix with yours. NULL means `MPI_COMM_WORLD`. In that case
 * sphere starts MPI if you have not, and then also ends it when the process exits.
 *
 * Sphere calls MPI only from the thread that calls sphere. Below `MPI_THREAD_SERIALIZED`, a call
 * from any thread but the one that started MPI fails. At that level sphere's own calls take turns,
 * and you must not call MPI while another thread is in sphere.
 */
SPHERE_API sphere_error *sphere_communicator_create_mpi(void *mpi_comm, double timeout_seconds,
                                                        sphere_communicator **communicator);

/**
 * Does what sphere_communicator_create_mpi() does, for the integer by which Fortran knows a
 * communicator. In C, `MPI_Comm_c2f` gives that integer. You must have started MPI.
 */
SPHERE_API sphere_error *sphere_communicator_create_mpi_fortran(int32_t mpi_comm,
                                                                double timeout_seconds,
                                                                sphere_communicator **communicator);

/**
 * Creates the communicators of `size` ranks that all live in this process, and so need no MPI. The
 * array `communicators` must have room for `size` pointers, and receives them in the order of the
 * ranks. Use each from a thread of its own, and destroy each of them.
 */
SPHERE_API sphere_error *sphere_communicator_create_threads(int32_t size, double timeout_seconds,
                                                            sphere_communicator **communicators);

/**
 * Creates the id that sphere_communicator_create_nccl() needs. One rank calls this, and passes the
 * id to the others by some means of your own.
 */
SPHERE_API sphere_error *sphere_nccl_create_id(sphere_nccl_id *id);

/**
 * Creates a communicator over NCCL alone, for a host that has no MPI. A program on GPUs does not
 * need this to use NCCL, since it starts NCCL by itself over a communicator of MPI or of threads.
 *
 * All `size` ranks make this call with the same `id`, each with its own `rank`, counted from 0.
 * `device` is the number of this rank's GPU, or -1 for the default that sphere_compile() describes.
 */
SPHERE_API sphere_error *sphere_communicator_create_nccl(const sphere_nccl_id *id, int32_t rank,
                                                         int32_t size, int32_t device,
                                                         double timeout_seconds,
                                                         sphere_communicator **communicator);

/**
 * Creates a communicator from `nccl_comm`, an `ncclComm_t` that you already have. All its ranks
 * must make this call. Sphere works on a copy of it.
 */
SPHERE_API sphere_error *sphere_communicator_copy_nccl(void *nccl_comm, double timeout_seconds,
                                                       sphere_communicator **communicator);

/**
 * Frees your handle to a communicator. Programs and trainers that were compiled with it keep the
 * communicator itself alive, and go on working.
 */
SPHERE_API void sphere_communicator_destroy(sphere_communicator *communicator);

/** Returns the number of this rank, counted from 0. */
SPHERE_API int32_t sphere_communicator_rank(const sphere_communicator *communicator);

/** Returns the number of ranks in the group. */
SPHERE_API int32_t sphere_communicator_size(const sphere_communicator *communicator);

/** Returns how many bytes of tensors this rank has sent in all runs so far. */
SPHERE_API int64_t sphere_communicator_bytes_sent(const sphere_communicator *communicator);

/**
 * Tells the other ranks that this one has given up. Call it when you cannot make a call that the
 * others are making: theirs then fail at once with the message `reason`, instead of timing out. The
 * communicator cannot be used afterwards. A run that fails does this by itself.
 */
SPHERE_API void sphere_communicator_abort(sphere_communicator *communicator, const char *reason);

/**
 * Compiles one rank's program for a graph with a mesh. The other parameters are those of
 * sphere_compile().
 *
 * The communicator must have as many ranks as the mesh. All of them must compile, and later run,
 * the same programs in the same order. If one rank cannot compile, all get its error, and the
 * communicator stays usable.
 */
SPHERE_API sphere_error *sphere_compile_sharded(const char *source, size_t length,
                                                const char *source_name, const char *const *options,
                                                sphere_communicator *communicator,
                                                sphere_program **program);

/** Fills `info` with the place of this rank's shard in the whole of input number `index`. */
SPHERE_API sphere_error *sphere_program_input_shard(const sphere_program *program, size_t index,
                                                    sphere_shard_info *info);

/** Fills `info` with the place of this rank's shard in the whole of output number `index`. */
SPHERE_API sphere_error *sphere_program_output_shard(const sphere_program *program, size_t index,
                                                     sphere_shard_info *info);

/** Returns how many bytes this rank will send to others in each run of the program. */
SPHERE_API int64_t sphere_program_bytes_sent(const sphere_program *program);

/**
 * Lists one coordinate of a grid, without a graph. `kind` is spelt as in a graph, such as
 * `legendre_gauss`. The numbers go to `values`, which has room for `capacity` of them, and their
 * number goes to `count`. If `values` is NULL, the function only counts them.
 */
SPHERE_API sphere_error *sphere_grid_coordinates(const char *kind, int64_t nlat, int64_t nlon,
                                                 sphere_coordinate coordinate, double *values,
                                                 size_t capacity, size_t *count);

/**
 * Does the same for any grid, which is given as a graph writes it, such as `<healpix, 64>` or
 * `<cell_centred, 180 x 360, first_longitude 0.5>`. On a ring grid, there is a latitude, a
 * longitude and a weight for each point.
 */
SPHERE_API sphere_error *sphere_grid_list(const char *grid, sphere_coordinate coordinate,
                                          double *values, size_t capacity, size_t *count);

/**
 * Creates an empty graph. Add inputs, ops and outputs to it, and then pass the text from
 * sphere_graph_print() to sphere_compile().
 *
 * Each addition is checked at once. One that fails returns an error that points to the `location`
 * that you gave, and leaves the graph as it was.
 */
SPHERE_API sphere_error *sphere_graph_create(sphere_graph **graph);

/** Frees a graph. Programs that were compiled from its text do not depend on it. */
SPHERE_API void sphere_graph_destroy(sphere_graph *graph);

/**
 * Adds an input with the name and the type in `info`, and returns it in `value`. The program takes
 * its inputs in the order in which they were added. No two inputs may have the same name.
 */
SPHERE_API sphere_error *sphere_graph_add_input(sphere_graph *graph, const sphere_tensor_info *info,
                                                sphere_location location, sphere_value *value);

/**
 * Adds a constant, and returns it in `value`. `data` is a CPU tensor that is contiguous in
 * row-major order, of which the graph keeps a copy.
 */
SPHERE_API sphere_error *sphere_graph_add_constant(sphere_graph *graph, const DLTensor *data,
                                                   sphere_location location, sphere_value *value);

/**
 * Adds an op, and returns its result in `value`.
 *
 * `name` is that of a model op, such as `sphere.resample`, or of an elementwise op, such as
 * `math.tanh`. `attributes` is NULL, or an MLIR attribute dictionary without its braces, such as
 * `axis = 0`. Where an op such as `arith.mulf` gets a complex operand, or a scalar beside a larger
 * tensor, the graph gets the matching arithmetic op of sphere instead, here `sphere.mul`.
 *
 * The type of the result is inferred, except in two cases that need one more attribute:
 *
 * - `sphere.reshape` and `sphere.broadcast` need the shape of the result, as in
 *   `shape = array<i64: 2, 3>`.
 * - A conversion, such as `arith.extf`, needs `type = f32`, or `f64`, `bf16` or `f16`.
 *
 * An op without operands, such as `sphere.latitudes`, gives `f64` unless it has such a `type`.
 */
SPHERE_API sphere_error *sphere_graph_add_op(sphere_graph *graph, const char *name,
                                             const sphere_value *operands, size_t operand_count,
                                             const char *attributes, sphere_location location,
                                             sphere_value *value);

/**
 * Adds a call of the graph `callee`, which gets `operands` as its inputs, and returns its outputs
 * in `results`. `result_count` must be their number. The graph keeps one copy of `callee` as it is
 * now, however often it is called.
 */
SPHERE_API sphere_error *sphere_graph_add_call(sphere_graph *graph, sphere_graph *callee,
                                               const sphere_value *operands, size_t operand_count,
                                               sphere_location location, sphere_value *results,
                                               size_t result_count);

/**
 * Returns the number of outputs that the graph has so far, or 0 for NULL.
 */
SPHERE_API size_t sphere_graph_output_count(const sphere_graph *graph);

/**
 * Begins a loop of `trips` trips. The ops that you add until sphere_graph_end_loop() are its body,
 * and may use any earlier value. Loops may be nested.
 *
 * `state` holds the values that the first trip starts from. Each of `stacks` has an entry for each
 * trip along its first axis. `arguments` gets `state_count + stack_count` values for the body: the
 * state at the start of a trip, and then that trip's entries.
 */
SPHERE_API sphere_error *sphere_graph_begin_loop(sphere_graph *graph, int64_t trips,
                                                 const sphere_value *state, size_t state_count,
                                                 const sphere_value *stacks, size_t stack_count,
                                                 sphere_location location, sphere_value *arguments);

/**
 * Ends the innermost loop. `yielded` starts with the state for the next trip. Any further values
 * are collected from all trips, along a new first axis. `results` gets `count` values: the state
 * after the last trip, and then those stacks. The values of the body cannot be used any more.
 */
SPHERE_API sphere_error *sphere_graph_end_loop(sphere_graph *graph, const sphere_value *yielded,
                                               size_t count, sphere_location location,
                                               sphere_value *results);

/** Removes the innermost loop that has not ended, with its body. Use it after an error in the body.
 */
SPHERE_API sphere_error *sphere_graph_cancel_loop(sphere_graph *graph);

/**
 * Makes `value` an output called `name`. The program gives its outputs in the order in which they
 * were added. No two outputs may have the same name.
 */
SPHERE_API sphere_error *sphere_graph_add_output(sphere_graph *graph, const char *name,
                                                 sphere_value value, sphere_location location);

/**
 * Gives the graph its mesh, whose symbol is `@mesh`. `axes` lists names and sizes, as in
 * `polar = 2, azimuth = 2`. Call this only once, and before you add any sharding.
 */
SPHERE_API sphere_error *sphere_graph_set_mesh(sphere_graph *graph, const char *axes,
                                               sphere_location location);

/**
 * Says how the input called `name` is cut into shards. Without this, every rank holds the whole
 * input.
 *
 * `sharding` is the text that follows the mesh in the attribute `#sphere.sharding`. For example,
 * `[{}, {polar}, {azimuth}]` keeps the first axis whole, and splits the other two along the mesh
 * axes `polar` and `azimuth`.
 */
SPHERE_API sphere_error *sphere_graph_shard_input(sphere_graph *graph, const char *name,
                                                  const char *sharding, sphere_location location);

/**
 * Says how the output called `name` is cut into shards. Without this, the compiler chooses.
 * `sharding` is written as for sphere_graph_shard_input().
 */
SPHERE_API sphere_error *sphere_graph_shard_output(sphere_graph *graph, const char *name,
                                                   const char *sharding, sphere_location location);

/**
 * Fills `info` with the element type and the whole shape of `value`, and with an empty name. A
 * mask, such as the result of a comparison, has the type `kDLUInt` of 1 bit. The pointers are valid
 * as long as the graph.
 */
SPHERE_API sphere_error *sphere_graph_get_type(const sphere_graph *graph, sphere_value value,
                                               sphere_tensor_info *info);

/**
 * Returns the graph as MLIR text in `text`, for sphere_compile() or for an `.mlir` file. The graph
 * owns the text, which is valid until the next call on the graph.
 */
SPHERE_API sphere_error *sphere_graph_print(sphere_graph *graph, const char **text);

#ifdef __cplusplus
}
#endif

#endif
