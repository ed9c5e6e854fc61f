! Prints what the Fortran module does with right and wrong arguments. Linked to the runtime alone,
! it stops at the first compile.

program module_test
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use sphere
  implicit none

  character(*), parameter :: line = new_line("a")
  character(*), parameter :: mixed = &
    "func.func @f(%x: tensor<1x2x3xf32>, %z: tensor<2xcomplex<f64>>)"//line// &
    "    -> (tensor<2xf32>, tensor<2xcomplex<f64>>) {"//line// &
    "  %s = sphere.reduce sum %x axes [0, 2] : tensor<1x2x3xf32> -> tensor<2xf32>"//line// &
    "  %w = sphere.mul %z, %z : tensor<2xcomplex<f64>>, tensor<2xcomplex<f64>>"//line// &
    "      -> tensor<2xcomplex<f64>>"//line// &
    "  return %s, %w : tensor<2xf32>, tensor<2xcomplex<f64>>"//line//"}"
  character(*), parameter :: negation = &
    "func.func @f(%x: tensor<?x2xf64>) -> tensor<?x2xf64> {"//line// &
    "  %y = arith.negf %x : tensor<?x2xf64>"//line// &
    "  return %y : tensor<?x2xf64>"//line//"}"

  type(sphere_program) :: compiled
  type(sphere_tensor_info) :: info
  real(real32), target :: x(3, 2), wide(4, 2), sums(2)
  complex(real64), target :: z(2), squares(2)
  real(real64) :: with_halo(0:3, 0:2), result(0:3, 0:2)
  character(200) :: message
  integer :: i, stat

  x = reshape([(i, i=1, 6)], shape(x))
  z = [(0, 1), (2, 0)]
  call sphere_compile(compiled, mixed)
  call sphere_input(compiled, 1, info)
  print "(a, *(1x, i0))", info%name, info%shape, info%first, sphere_output_count(compiled)
  call sphere_run(compiled, [sphere_tensor(x), sphere_tensor(z)], &
                  [sphere_tensor(sums), sphere_tensor(squares)])
  print "(*(i0, 1x))", nint(sums), nint(squares%re)
  call sphere_run(compiled, [sphere_tensor(wide(1:3, :)), sphere_tensor(z)], &
                  [sphere_tensor(sums), sphere_tensor(squares)], stat, message)
  call show()
  call sphere_run(compiled, [sphere_tensor(wide), sphere_tensor(z)], &
                  [sphere_tensor(sums), sphere_tensor(squares)], stat, message)
  call show()
  call sphere_output(compiled, 3, info, stat, message)
  call show()
  call sphere_destroy(compiled)
  call sphere_run(compiled, x, sums, stat, message)
  call show()

  call sphere_compile(compiled, negation, options=" threads=1   shapes=x=1 ")
  with_halo = 7
  result = 0
  call sphere_run(compiled, with_halo(1:2, 1:1), result(0:2:2, 1:1))
  print "(*(i0, 1x))", nint(result(:, 1)), index(sphere_explain(compiled), "target: cpu")
  call sphere_destroy(compiled)
  call sphere_load(compiled, "absent.so   ", stat=stat, errmsg=message)
  call show()

contains

  subroutine show()
    print "(i0, 1x, a)", stat, trim(message)
  end subroutine

end program
