! The Fortran module of sphere, over its C interface. Compiled modules differ between compilers, so
! it is installed as source; the CMake target Sphere::fortran compiles it with yours. Without
! CMake, compile sphere_c.f90 and then this file.
!
! Fortran's first axis is the fastest, so every shape is the reverse of the graph's: an argument of
! type tensor<4x33x64xf32> is an array real(real32) :: x(64, 33, 4), and nothing is transposed.
!
! A procedure that can fail has the optional arguments `stat` and `errmsg`. As with `allocate`,
! `stat` becomes 0 on success, and without it a failure prints its message and stops the program.

module sphere
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use sphere_c
  implicit none
  private
  public :: sphere_communicator, sphere_program, sphere_tensor, sphere_tensor_info
  public :: sphere_connect, sphere_abort, sphere_load, sphere_compile, sphere_run, sphere_destroy
  public :: sphere_input_count, sphere_output_count, sphere_input, sphere_output
  public :: sphere_explain, sphere_warnings

  !> The ranks that run a sharded program together.
  type :: sphere_communicator
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> A compiled graph. A copy refers to the same program, so destroy only one of them.
  type :: sphere_program
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> An input or an output, and this rank's block of it. All lists are in Fortran's order.
  type :: sphere_tensor_info
    character(:), allocatable :: name
    !> The extents of the block, and of the whole tensor.
    integer(c_int64_t), allocatable :: shape(:), global_shape(:)
    !> The indices in the whole tensor, counted from 1, at which the block starts and ends.
    integer(c_int64_t), allocatable :: first(:), last(:)
    !> As in sphere_shard_info of the C interface.
    integer :: term = 0, terms = 1, replica = 0
  end type

  integer, parameter :: most_axes = 15

  !> Refers to an array, without a copy. `sphere_tensor(x)` makes one of a real or complex array,
  !> which must be contiguous and have the attribute `target`.
  type :: sphere_tensor
    private
    type(c_ptr) :: data = c_null_ptr
    type(dl_data_type) :: dtype
    integer :: axes = 0
    !> In C's order, and after as many ones as fill the list.
    integer(c_int64_t) :: shape(most_axes) = 1
    logical :: is_dense = .true.
  end type

  interface sphere_tensor
    module procedure view_real32, view_real64, view_complex32, view_complex64
  end interface

  !> Runs a program on lists of tensors, or one of a single input and output on two real arrays.
  interface sphere_run
    module procedure run_tensors, run_real32, run_real64
  end interface

  interface sphere_destroy
    module procedure destroy_program, destroy_communicator
  end interface

contains

  !> Connects the ranks of the MPI communicator `comm`, all of which must make this call. With the
  !> module mpi_f08, pass `comm%mpi_val`. A rank gives up after waiting `timeout` seconds, or 600.
  subroutine sphere_connect(communicator, comm, timeout, stat, errmsg)
    type(sphere_communicator), intent(out) :: communicator
    integer, intent(in) :: comm
    integer, intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: seconds
    seconds = 0
    if (present(timeout)) seconds = timeout
    call report(c_connect(int(comm, c_int32_t), seconds, communicator%handle), stat, errmsg)
  end subroutine

  !> Makes the calls of the other ranks fail with `reason`, so that they do not wait for this one.
  subroutine sphere_abort(communicator, reason)
    type(sphere_communicator), intent(in) :: communicator
    character(*), intent(in) :: reason
    call c_abort(communicator%handle, trim(reason)//c_null_char)
  end subroutine

  !> Loads a saved program. `options` has those of the C interface, separated by blanks.
  subroutine sphere_load(program, path, communicator, options, stat, errmsg)
    type(sphere_program), intent(out) :: program
    character(*), intent(in) :: path
    type(sphere_communicator), intent(in), optional :: communicator
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: words(:)
    type(c_ptr), allocatable :: list(:)
    type(c_ptr) :: ranks
    call split_options(options, words, list)
    ranks = c_null_ptr
    if (present(communicator)) ranks = communicator%handle
    call report(c_load(trim(path)//c_null_char, list, ranks, program%handle), stat, errmsg)
  end subroutine

  !> Compiles the MLIR text in `source`. This needs the full libsphere.
  subroutine sphere_compile(program, source, communicator, options, stat, errmsg)
    type(sphere_program), intent(out) :: program
    character(*), intent(in) :: source
    type(sphere_communicator), intent(in), optional :: communicator
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: words(:)
    type(c_ptr), allocatable :: list(:)
    type(c_ptr) :: error
    call split_options(options, words, list)
    if (present(communicator)) then
      error = c_compile_sharded(source, len(source, c_size_t), c_null_ptr, list, &
                                communicator%handle, program%handle)
    else
      error = c_compile(source, len(source, c_size_t), c_null_ptr, list, program%handle)
    end if
    call report(error, stat, errmsg)
  end subroutine

  integer function sphere_input_count(program)
    type(sphere_program), intent(in) :: program
    sphere_input_count = int(c_input_count(program%handle))
  end function

  integer function sphere_output_count(program)
    type(sphere_program), intent(in) :: program
    sphere_output_count = int(c_output_count(program%handle))
  end function

  !> Describes input number `number`, counted from 1.
  subroutine sphere_input(program, number, info, stat, errmsg)
    type(sphere_program), intent(in) :: program
    integer, intent(in) :: number
    type(sphere_tensor_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_tensor_info) :: found
    type(c_shard_info) :: shard
    if (.not. is_in_range(number, sphere_input_count(program), stat, errmsg)) return
    call report(c_input(program%handle, number - 1_c_size_t, found), stat, errmsg)
    call report(c_input_shard(program%handle, number - 1_c_size_t, shard), stat, errmsg)
    call describe(found, shard, info)
  end subroutine

  !> Describes output number `number`, counted from 1.
  subroutine sphere_output(program, number, info, stat, errmsg)
    type(sphere_program), intent(in) :: program
    integer, intent(in) :: number
    type(sphere_tensor_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_tensor_info) :: found
    type(c_shard_info) :: shard
    if (.not. is_in_range(number, sphere_output_count(program), stat, errmsg)) return
    call report(c_output(program%handle, number - 1_c_size_t, found), stat, errmsg)
    call report(c_output_shard(program%handle, number - 1_c_size_t, shard), stat, errmsg)
    call describe(found, shard, info)
  end subroutine

  !> The program's plan, as text for people.
  function sphere_explain(program) result(text)
    type(sphere_program), intent(in) :: program
    character(:), allocatable :: text
    text = read_text(c_explain(program%handle))
  end function

  !> What is legal but probably not meant. The text is empty if there is nothing.
  function sphere_warnings(program) result(text)
    type(sphere_program), intent(in) :: program
    character(:), allocatable :: text
    text = read_text(c_warnings(program%handle))
  end function

  subroutine destroy_program(program)
    type(sphere_program), intent(inout) :: program
    call c_program_destroy(program%handle)
    program%handle = c_null_ptr
  end subroutine

  subroutine destroy_communicator(communicator)
    type(sphere_communicator), intent(inout) :: communicator
    call c_communicator_destroy(communicator%handle)
    communicator%handle = c_null_ptr
  end subroutine

  subroutine run_tensors(program, inputs, outputs, stat, errmsg)
    type(sphere_program), intent(in) :: program
    type(sphere_tensor), intent(in), target :: inputs(:), outputs(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(dl_tensor) :: from(size(inputs)), to(size(outputs))
    type(c_tensor_info) :: expected
    integer(c_size_t) :: i
    ! If there is no such tensor, the run reports that.
    expected%ndim = 0
    do i = 1, size(inputs)
      call c_error_destroy(c_input(program%handle, i - 1, expected))
      call to_dlpack(inputs(i), expected%ndim, from(i))
    end do
    do i = 1, size(outputs)
      call c_error_destroy(c_output(program%handle, i - 1, expected))
      call to_dlpack(outputs(i), expected%ndim, to(i))
    end do
    call report(c_run(program%handle, from, size(from, kind=c_size_t), to, &
                      size(to, kind=c_size_t)), stat, errmsg)
  end subroutine

  ! For these two, the compiler copies an array that is not contiguous, such as one less its halo.
  subroutine run_real32(program, input, output, stat, errmsg)
    type(sphere_program), intent(in) :: program
    real(c_float), intent(in), contiguous, target :: input(..)
    real(c_float), intent(inout), contiguous, target :: output(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call run_tensors(program, [view(input, .true., dl_float, 32)], &
                     [view(output, .true., dl_float, 32)], stat, errmsg)
  end subroutine

  subroutine run_real64(program, input, output, stat, errmsg)
    type(sphere_program), intent(in) :: program
    real(c_double), intent(in), contiguous, target :: input(..)
    real(c_double), intent(inout), contiguous, target :: output(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call run_tensors(program, [view(input, .true., dl_float, 64)], &
                     [view(output, .true., dl_float, 64)], stat, errmsg)
  end subroutine

  ! These take pointers so that the compiler insists on `target`. Without that attribute it could
  ! assume that a run does not change the array.
  type(sphere_tensor) function view_real32(array)
    real(c_float), intent(in), pointer :: array(..)
    view_real32 = view(array, is_contiguous(array), dl_float, 32)
  end function

  type(sphere_tensor) function view_real64(array)
    real(c_double), intent(in), pointer :: array(..)
    view_real64 = view(array, is_contiguous(array), dl_float, 64)
  end function

  type(sphere_tensor) function view_complex32(array)
    complex(c_float_complex), intent(in), pointer :: array(..)
    view_complex32 = view(array, is_contiguous(array), dl_complex, 64)
  end function

  ! Its 128 bits are a byte without a sign in C.
  type(sphere_tensor) function view_complex64(array)
    complex(c_double_complex), intent(in), pointer :: array(..)
    view_complex64 = view(array, is_contiguous(array), dl_complex, -128)
  end function

  type(sphere_tensor) function view(array, is_dense, code, bits)
    type(*), intent(in), target :: array(..)
    logical, intent(in) :: is_dense
    integer(c_int8_t), intent(in) :: code
    integer, intent(in) :: bits
    view%dtype = dl_data_type(code, int(bits, c_int8_t))
    view%axes = rank(array)
    view%shape(most_axes:most_axes - view%axes + 1:-1) = shape(array, c_int64_t)
    view%is_dense = is_dense
    if (is_dense .and. all(view%shape > 0)) view%data = c_loc(array)
  end function

  ! An array may leave out last extents of 1, such as that of a batch.
  subroutine to_dlpack(tensor, expected_axes, described)
    type(sphere_tensor), intent(in), target :: tensor
    integer, intent(in) :: expected_axes
    type(dl_tensor), intent(out) :: described
    ! No dense tensor has these strides, so the library refuses it, and tells the other ranks.
    integer(c_int64_t), save, target :: scattered(most_axes) = 0
    integer :: axes
    axes = min(max(tensor%axes, expected_axes), most_axes)
    described = dl_tensor(tensor%data, dl_cpu, 0, axes, tensor%dtype, c_null_ptr, c_null_ptr, 0)
    if (axes > 0) described%shape = c_loc(tensor%shape(most_axes - axes + 1))
    if (.not. tensor%is_dense) described%strides = c_loc(scattered)
  end subroutine

  logical function is_in_range(number, count, stat, errmsg)
    integer, intent(in) :: number, count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(80) :: message
    is_in_range = number >= 1 .and. number <= count
    write (message, "('the number must be from 1 to ', i0, ', but is ', i0)") count, number
    if (.not. is_in_range) call fail(trim(message), stat, errmsg)
  end function

  subroutine describe(found, shard, info)
    type(c_tensor_info), intent(in) :: found
    type(c_shard_info), intent(in) :: shard
    type(sphere_tensor_info), intent(out) :: info
    info%name = read_text(found%name)
    info%shape = read_reversed(found%shape, found%ndim)
    info%global_shape = read_reversed(shard%global_shape, found%ndim)
    info%first = read_reversed(shard%offset, found%ndim) + 1
    info%last = info%first + info%shape - 1
    info%term = int(shard%term)
    info%terms = int(shard%terms)
    info%replica = int(shard%replica)
  end subroutine

  function read_reversed(address, count) result(numbers)
    type(c_ptr), intent(in) :: address
    integer(c_int32_t), intent(in) :: count
    integer(c_int64_t) :: numbers(count)
    integer(c_int64_t), pointer :: stored(:)
    if (count == 0) return
    call c_f_pointer(address, stored, [count])
    numbers = stored(count:1:-1)
  end function

  function read_text(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    if (size(letters) > 0) text = transfer(letters, text)
  end function

  ! `list` points into `words`, and ends in a null pointer.
  subroutine split_options(options, words, list)
    character(*), intent(in), optional :: options
    character(kind=c_char), allocatable, intent(out), target :: words(:)
    type(c_ptr), allocatable, intent(out) :: list(:)
    integer :: i, count
    words = [c_null_char]
    if (present(options)) words = transfer(" "//options//" ", words)
    where (words == " ") words = c_null_char
    allocate (list(size(words)))
    list(:) = c_null_ptr
    count = 0
    do i = 2, size(words)
      if (words(i) == c_null_char .or. words(i - 1) /= c_null_char) cycle
      count = count + 1
      list(count) = c_loc(words(i))
    end do
  end subroutine

  subroutine report(error, stat, errmsg)
    type(c_ptr), intent(in) :: error
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = 0
    if (.not. c_associated(error)) return
    call fail(read_text(c_error_message(error)), stat, errmsg)
    call c_error_destroy(error)
  end subroutine

  subroutine fail(message, stat, errmsg)
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(errmsg)) errmsg = message
    if (.not. present(stat)) then
      write (error_unit, "(2a)") "sphere: error: ", message
      error stop 1
    end if
    stat = 1
  end subroutine

end module
