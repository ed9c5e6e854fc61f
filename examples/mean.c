/* Compiles a graph from text and runs it through the C interface. The graph averages the squared
 * cosine of the colatitude over the sphere, which gives 1/3. */

#include <math.h>
#include <sphere/sphere.h>
#include <stdio.h>
#include <string.h>

enum { RINGS = 9, LONGITUDES = 16 };

static const char graph[] = "func.func @mean(%x: tensor<9x16xf64>) -> tensor<f64> {\n"
                            "  %y = sphere.integrate %x on <equiangular, 9 x 16> mean\n"
                            "      : tensor<9x16xf64> -> tensor<f64>\n"
                            "  return %y : tensor<f64>\n"
                            "}\n";

int main(void) {
  double field[RINGS][LONGITUDES];
  for (int j = 0; j < RINGS; ++j)
    for (int p = 0; p < LONGITUDES; ++p)
      field[j][p] = pow(cos(M_PI * j / (RINGS - 1)), 2);
  int64_t shape[] = {RINGS, LONGITUDES};
  double mean = 0;
  DLTensor x = {
      .data = field, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 64, 1}, .shape = shape};
  DLTensor y = {.data = &mean, .device = {kDLCPU, 0}, .ndim = 0, .dtype = {kDLFloat, 64, 1}};

  sphere_program *program = NULL;
  sphere_error *error = sphere_compile(graph, strlen(graph), "mean.mlir", NULL, &program);
  if (!error)
    error = sphere_program_run(program, &x, 1, &y, 1);
  sphere_program_destroy(program);
  if (error) {
    fprintf(stderr, "%s\n", sphere_error_message(error));
    sphere_error_destroy(error);
    return 1;
  }
  printf("mean %.9f\n", mean);
  return 0;
}
