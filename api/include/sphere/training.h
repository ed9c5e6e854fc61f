/**
 * @file
 * The C interface for training. A trainer takes a graph whose first result is its loss, and
 * compiles a whole training step from it: the gradients, the optimiser and the update of the
 * weights. The manual's reference page on training lists the options, and describes the format of
 * checkpoints.
 *
 * Errors and ownership follow the rules in sphere.h.
 */

#ifndef SPHERE_TRAINING_H
#define SPHERE_TRAINING_H

#include "sphere/sphere.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(performance-enum-size): this is C. */

/**
 * A compiled training step, together with the weights and the optimiser's state. It holds those
 * where the step runs, on the CPU or on a GPU, and updates them in place.
 *
 * Use a trainer from one thread at a time. On a mesh, every tensor that you pass or receive is this
 * rank's shard. Where a function says that all ranks call it together, they must also make those
 * calls in the same order.
 */
typedef struct sphere_trainer sphere_trainer;

/** Chooses one of the four lists of tensors that a trainer has. */
typedef enum {
  /** The arguments that you pass to each step: those that the trainer does not hold. */
  SPHERE_STEP_INPUTS,
  /** The results that each step gives: those that update no argument. The first is the loss. */
  SPHERE_STEP_OUTPUTS,
  /** The arguments that are trained, which the option `weights` names. */
  SPHERE_WEIGHTS,
  /**
   * The optimiser's tensors, and the arguments that the graph itself updates through
   * `sphere.updates`. They all start as zeros.
   */
  SPHERE_STATE
} sphere_tensor_role;
/* NOLINTEND(performance-enum-size) */

/**
 * Compiles a graph into a trainer. All ranks call this together.
 *
 * The parameters are those of sphere_compile_sharded(), except that `communicator` may be NULL if
 * there is only one rank. `options` must name the arguments to train, as in `"weights=w,b"`. It may
 * also hold:
 *
 * - options of the optimiser, such as `"optimiser=sgd"` and `"learning_rate=0.01"`;
 * - `"kfac=true"`, and the options of K-FAC;
 * - the options of sphere_compile(), apart from `derive`, `wrt`, `gradients` and `workspace`. The
 *   interpreter cannot train.
 *
 * The weights have no values yet. Give them some with sphere_trainer_set() or
 * sphere_trainer_load().
 */
SPHERE_API sphere_error *sphere_trainer_create(const char *source, size_t length,
                                               const char *source_name, const char *const *options,
                                               sphere_communicator *communicator,
                                               sphere_trainer **trainer);

/** Frees a trainer, with its weights and its state. */
SPHERE_API void sphere_trainer_destroy(sphere_trainer *trainer);

/** Returns the number of tensors that have the given role. */
SPHERE_API size_t sphere_trainer_count(const sphere_trainer *trainer, sphere_tensor_role role);

/**
 * Describes tensor number `index`, counted from 0, among those that have the given role. `info`
 * receives its name and type, and `shard` the place of this rank's shard. Either may be NULL. The
 * pointers in them are valid as long as the trainer.
 */
SPHERE_API sphere_error *sphere_trainer_describe(const sphere_trainer *trainer,
                                                 sphere_tensor_role role, size_t index,
                                                 sphere_tensor_info *info,
                                                 sphere_shard_info *shard);

/**
 * Takes one training step on a batch, and updates the weights. All ranks call this together.
 *
 * `inputs` and `outputs` are the tensors with the roles `SPHERE_STEP_INPUTS` and
 * `SPHERE_STEP_OUTPUTS`. They are in CPU memory, even for the target `cuda`, and follow the rules
 * of sphere_program_run(). The outputs are computed with the weights from before the update.
 *
 * Every weight must have been set or loaded. If the step fails on one of several ranks, it fails on
 * the others too, and their communicator cannot be used again.
 */
SPHERE_API sphere_error *sphere_trainer_step(sphere_trainer *trainer, const DLTensor *inputs,
                                             size_t input_count, const DLTensor *outputs,
                                             size_t output_count);

/**
 * Returns the number of steps taken so far, including those before a checkpoint that was loaded.
 */
SPHERE_API int64_t sphere_trainer_steps(const sphere_trainer *trainer);

/**
 * Copies the weight or the tensor of the state called `name` into `tensor`. That is a contiguous
 * CPU tensor which you allocate, with the type that sphere_trainer_describe() reports. A rank may
 * call this on its own.
 */
SPHERE_API sphere_error *sphere_trainer_get(sphere_trainer *trainer, const char *name,
                                            const DLTensor *tensor);

/**
 * Copies `tensor`, a contiguous CPU tensor, into the weight or the tensor of the state called
 * `name`. All ranks call this together. It fails if ranks that hold the same shard give different
 * values.
 */
SPHERE_API sphere_error *sphere_trainer_set(sphere_trainer *trainer, const char *name,
                                            const DLTensor *tensor);

/** Returns the learning rate that the next step will use. */
SPHERE_API double sphere_trainer_learning_rate(const sphere_trainer *trainer);

/**
 * Sets the learning rate for the steps that follow. All ranks call this together, with the same
 * rate, which must be finite and not negative.
 */
SPHERE_API sphere_error *sphere_trainer_set_learning_rate(sphere_trainer *trainer, double rate);

/**
 * Writes a checkpoint: a safetensors file with the weights, the state, the number of steps and the
 * learning rate. It holds whole tensors, so it can be loaded on any mesh.
 *
 * All ranks call this together, but only rank 0 opens the file. The file appears whole or not at
 * all.
 */
SPHERE_API sphere_error *sphere_trainer_save(sphere_trainer *trainer, const char *path);

/**
 * Restores the trainer from a checkpoint. It also accepts a plain safetensors file that holds
 * exactly the weights; the state and the number of steps then start from 0.
 *
 * All ranks call this together, but only rank 0 opens the file. A file that is cut short, is
 * corrupt or does not fit the graph is refused on all ranks, and changes nothing.
 */
SPHERE_API sphere_error *sphere_trainer_load(sphere_trainer *trainer, const char *path);

/**
 * Returns a report on each layer of K-FAC in `text`: the rank that owns it, its memory, its times,
 * and a summary of its matrices. The text is meant for people, and its wording may change. It is
 * valid until the next report.
 *
 * This and the three functions for inverses need the option `kfac=true`, which the manual's
 * reference page on K-FAC explains. All ranks call this together, and get the same text.
 */
SPHERE_API sphere_error *sphere_trainer_kfac_report(sphere_trainer *trainer, const char **text);

/**
 * Returns in `count` how many numbers sphere_trainer_export_inverses() writes and
 * sphere_trainer_import_inverses() reads. A rank may call this on its own.
 */
SPHERE_API sphere_error *sphere_trainer_count_inverses(const sphere_trainer *trainer,
                                                       size_t *count);

/**
 * Copies the inverses of all factors of K-FAC into `numbers`. `count` must be the number from
 * sphere_trainer_count_inverses(). All ranks call this together, and each gets all the numbers.
 *
 * The layers follow the order of the graph. Each has the inverse of its input factor `A` for every
 * group, and then that of its error factor `G` for every group. A group of a spectral convolution
 * has one for each band of degrees. A matrix is packed as its lower triangle, column by column.
 */
SPHERE_API sphere_error *sphere_trainer_export_inverses(sphere_trainer *trainer, double *numbers,
                                                        size_t count);

/**
 * Replaces the inverses of K-FAC until the next step that refreshes them. `numbers` has the layout
 * that sphere_trainer_export_inverses() writes.
 *
 * All ranks call this together. If the numbers are not all finite, or differ between the ranks, the
 * call fails and changes nothing.
 */
SPHERE_API sphere_error *sphere_trainer_import_inverses(sphere_trainer *trainer,
                                                        const double *numbers, size_t count);

/**
 * Returns a description of the training step's plan, as sphere_program_explain() does for a
 * program. The text is valid as long as the trainer.
 */
SPHERE_API const char *sphere_trainer_explain(const sphere_trainer *trainer);

/**
 * Returns the warnings of the last step, such as that K-FAC could not invert a factor. Before the
 * first step, it returns the warnings about the graph. The text is empty if there are none, and is
 * valid until the next step.
 */
SPHERE_API const char *sphere_trainer_warnings(const sphere_trainer *trainer);

#ifdef __cplusplus
}
#endif

#endif
