/* The C interface of libsphere: compile a graph, and run it on DLPack tensors.
 *
 * A function that can fail returns NULL on success, and otherwise an error that the caller must
 * destroy. No function aborts, and a failed call leaves its arguments as they were. */

#ifndef SPHERE_SPHERE_H
#define SPHERE_SPHERE_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPHERE_API __attribute__((visibility("default")))

/* NOLINTBEGIN(modernize-use-using): this is C. */
typedef struct sphere_error sphere_error;
typedef struct sphere_program sphere_program;
typedef struct sphere_graph sphere_graph;

/* A tensor of one graph. */
typedef int64_t sphere_value;

/* An argument or a result. The pointers are valid as long as the program. */
typedef struct {
  const char *name;
  DLDataType dtype;
  int32_t ndim;
  const int64_t *shape;
} sphere_tensor_info;

/* The place in the host's source that errors about an op point to. `file` may be NULL. */
typedef struct {
  const char *file;
  uint32_t line;
  uint32_t column;
} sphere_location;
/* NOLINTEND(modernize-use-using) */

SPHERE_API const char *sphere_version(void);

/* Valid until the error is destroyed. */
SPHERE_API const char *sphere_error_message(const sphere_error *error);
SPHERE_API void sphere_error_destroy(sphere_error *error);

/* Compiles `length` bytes of MLIR text. Errors are located in a file called `source_name`, which
 * may be NULL. `options` is NULL or a NULL-terminated list of
 *
 *   "target=cpu"      the default; or "target=interpreter", the slow f64 reference
 *   "threads=N"       by default, as many as the cores that the caller may use
 *   "function=NAME"   which function to compile, if the module has several */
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

/* Reads `inputs` and fills `outputs`, in the order of the function's signature. All are row-major
 * CPU tensors without gaps, of exactly the graph's types, and no output overlaps another tensor.
 * Several threads may run one program at once. */
SPHERE_API sphere_error *sphere_program_run(sphere_program *program, const DLTensor *inputs,
                                            size_t input_count, const DLTensor *outputs,
                                            size_t output_count);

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
/* The type of `value`, with an empty name. The pointers are valid as long as the graph. */
SPHERE_API sphere_error *sphere_graph_get_type(const sphere_graph *graph, sphere_value value,
                                               sphere_tensor_info *info);
/* The MLIR text, for sphere_compile or a file. Valid until the next call on the graph. */
SPHERE_API sphere_error *sphere_graph_print(sphere_graph *graph, const char **text);

#ifdef __cplusplus
}
#endif

#endif
