/* Training from C. A trainer compiles a whole step of a graph whose first result is its loss: the
 * gradients, the optimiser and the update in place. It holds the weights and the optimiser's state
 * where the step runs. docs/reference/training.md has the options and the format of checkpoints.
 *
 * Errors are as in sphere.h. Use a trainer from one thread at a time. On a mesh, tensors are this
 * rank's parts, and all ranks make the calls marked "together", in the same order. */

#ifndef SPHERE_TRAINING_H
#define SPHERE_TRAINING_H

#include "sphere/sphere.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(performance-enum-size): this is C. */
typedef struct sphere_trainer sphere_trainer;

typedef enum {
  /* The arguments and the results of the graph that the trainer does not hold. */
  SPHERE_STEP_INPUTS,
  SPHERE_STEP_OUTPUTS,
  SPHERE_WEIGHTS,
  /* The optimiser's tensors, and the arguments that the graph itself updates. They start as 0. */
  SPHERE_STATE
} sphere_tensor_role;
/* NOLINTEND(performance-enum-size) */

/* Together. The arguments are those of `sphere_compile_sharded`, but `communicator` may be NULL.
 * `options` must have "weights=NAME,NAME,...", and may have those of the optimiser. */
SPHERE_API sphere_error *sphere_trainer_create(const char *source, size_t length,
                                               const char *source_name, const char *const *options,
                                               sphere_communicator *communicator,
                                               sphere_trainer **trainer);
SPHERE_API void sphere_trainer_destroy(sphere_trainer *trainer);

SPHERE_API size_t sphere_trainer_count(const sphere_trainer *trainer, sphere_tensor_role role);
/* `info` or `shard` may be NULL. Their pointers are valid as long as the trainer. */
SPHERE_API sphere_error *sphere_trainer_describe(const sphere_trainer *trainer,
                                                 sphere_tensor_role role, size_t index,
                                                 sphere_tensor_info *info,
                                                 sphere_shard_info *shard);

/* Together. Takes one step on CPU tensors, as `sphere_program_run` takes them. The outputs are
 * those of the weights before the step. Each weight must have been set or loaded. A failure on one
 * of several ranks fails the others and their communicator. */
SPHERE_API sphere_error *sphere_trainer_step(sphere_trainer *trainer, const DLTensor *inputs,
                                             size_t input_count, const DLTensor *outputs,
                                             size_t output_count);
SPHERE_API int64_t sphere_trainer_steps(const sphere_trainer *trainer);

/* Copies a weight or a tensor of the state to or from a CPU tensor. Setting is together, and is
 * refused if ranks that hold the same part give different values. */
SPHERE_API sphere_error *sphere_trainer_get(sphere_trainer *trainer, const char *name,
                                            const DLTensor *tensor);
SPHERE_API sphere_error *sphere_trainer_set(sphere_trainer *trainer, const char *name,
                                            const DLTensor *tensor);

SPHERE_API double sphere_trainer_learning_rate(const sphere_trainer *trainer);
/* Together. */
SPHERE_API sphere_error *sphere_trainer_set_learning_rate(sphere_trainer *trainer, double rate);

/* Together; only rank 0 opens the file. It appears whole or not at all. A file that is cut short,
 * is corrupt or does not fit is refused on all ranks, and changes nothing. */
SPHERE_API sphere_error *sphere_trainer_save(sphere_trainer *trainer, const char *path);
SPHERE_API sphere_error *sphere_trainer_load(sphere_trainer *trainer, const char *path);

/* These need the option "kfac=true"; docs/reference/kfac.md explains them. All but the count are together,
 * and give each rank the same. The text is valid until the next report, and its wording may change.
 */
SPHERE_API sphere_error *sphere_trainer_kfac_report(sphere_trainer *trainer, const char **text);
SPHERE_API sphere_error *sphere_trainer_count_inverses(const sphere_trainer *trainer,
                                                       size_t *count);
SPHERE_API sphere_error *sphere_trainer_export_inverses(sphere_trainer *trainer, double *numbers,
                                                        size_t count);
/* Numbers that are not finite, or differ between ranks, are refused, and nothing changes. */
SPHERE_API sphere_error *sphere_trainer_import_inverses(sphere_trainer *trainer,
                                                        const double *numbers, size_t count);

/* As for a program. */
SPHERE_API const char *sphere_trainer_explain(const sphere_trainer *trainer);
/* Those of the last step, or before the first those of the graph. Valid until the next step. */
SPHERE_API const char *sphere_trainer_warnings(const sphere_trainer *trainer);

#ifdef __cplusplus
}
#endif

#endif
