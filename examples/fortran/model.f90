! A toy MPI model. In each time step its fields relax towards a fixed state, and a neural network
! adds a tendency of its own. The network is the saved program that the command line names.

program model
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use mpi_f08
  use sphere
  implicit none

  integer, parameter :: steps = 10
  real(real32), parameter :: step_length = 0.25, relaxation = 0.125

  type(sphere_communicator) :: ranks
  type(sphere_program) :: network
  type(sphere_tensor_info) :: tile
  ! By longitude, latitude and field: PyTorch's [1, fields, latitudes, longitudes] in reverse.
  real(real32), allocatable :: state(:, :, :), balance(:, :, :), learned(:, :, :)
  character(4096) :: path
  integer :: rank, step

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call get_command_argument(1, path)
  call sphere_connect(ranks, MPI_COMM_WORLD%mpi_val)
  call sphere_load(network, path, ranks)

  ! The network says which block of the globe this rank holds.
  call sphere_input(network, 1, tile)
  allocate (balance(tile%first(1):tile%last(1), tile%first(2):tile%last(2), tile%shape(3)))
  call set_balance()
  allocate (state, learned, source=balance)

  do step = 1, steps
    call sphere_run(network, state, learned)
    state = state + step_length*(learned + relaxation*(balance - state))
    call print_progress()
  end do

  call sphere_destroy(network)
  call sphere_destroy(ranks)
  call MPI_Finalize()

contains

  ! Field k is a wave of number k. Row 1 is the north pole.
  subroutine set_balance()
    real(real64), parameter :: pi = acos(-1.0_real64)
    real(real64) :: longitude, colatitude
    integer :: i, j, k
    do k = 1, size(balance, 3)
      do j = lbound(balance, 2), ubound(balance, 2)
        do i = lbound(balance, 1), ubound(balance, 1)
          longitude = 2*pi*(i - 1)/tile%global_shape(1)
          colatitude = pi*(j - 1)/(tile%global_shape(2) - 1)
          balance(i, j, k) = real(cos(colatitude) + sin(colatitude)*cos(k*longitude), real32)
        end do
      end do
    end do
  end subroutine

  subroutine print_progress()
    real(real64) :: own, total
    own = sum(real(state - balance, real64)**2)/product(tile%global_shape)
    call MPI_Reduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
    if (rank == 0) print "('step ', i2, ': off balance by ', f11.9)", step, sqrt(total)
  end subroutine

end program
