! The C interface as Fortran sees it. This module is internal to the module in sphere.f90.

module sphere_c
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int8_t), parameter :: dl_float = 2, dl_complex = 5
  integer(c_int32_t), parameter :: dl_cpu = 1

  type, bind(c) :: dl_data_type
    integer(c_int8_t) :: code = 0, bits = 0
    integer(c_int16_t) :: lanes = 1
  end type

  type, bind(c) :: dl_tensor
    type(c_ptr) :: data
    integer(c_int32_t) :: device_type, device_id, ndim
    type(dl_data_type) :: dtype
    type(c_ptr) :: shape, strides
    integer(c_int64_t) :: byte_offset
  end type

  type, bind(c) :: c_tensor_info
    type(c_ptr) :: name
    type(dl_data_type) :: dtype
    integer(c_int32_t) :: ndim
    type(c_ptr) :: shape
  end type

  type, bind(c) :: c_shard_info
    type(c_ptr) :: global_shape, offset
    integer(c_int64_t) :: term, terms, replica
  end type

  ! Each is spelt out, since gfortran 12 loses `value` where procedures share an interface.
  interface
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function

    type(c_ptr) function c_error_message(error) bind(c, name="sphere_error_message")
      import
      type(c_ptr), value :: error
    end function

    subroutine c_error_destroy(error) bind(c, name="sphere_error_destroy")
      import
      type(c_ptr), value :: error
    end subroutine

    subroutine c_communicator_destroy(ranks) bind(c, name="sphere_communicator_destroy")
      import
      type(c_ptr), value :: ranks
    end subroutine

    subroutine c_program_destroy(program) bind(c, name="sphere_program_destroy")
      import
      type(c_ptr), value :: program
    end subroutine

    integer(c_size_t) function c_input_count(program) bind(c, name="sphere_program_input_count")
      import
      type(c_ptr), value :: program
    end function

    integer(c_size_t) function c_output_count(program) bind(c, name="sphere_program_output_count")
      import
      type(c_ptr), value :: program
    end function

    type(c_ptr) function c_explain(program) bind(c, name="sphere_program_explain")
      import
      type(c_ptr), value :: program
    end function

    type(c_ptr) function c_warnings(program) bind(c, name="sphere_program_warnings")
      import
      type(c_ptr), value :: program
    end function

    type(c_ptr) function c_input(program, index, info) &
        bind(c, name="sphere_program_input")
      import
      type(c_ptr), value :: program
      integer(c_size_t), value :: index
      type(c_tensor_info) :: info
    end function

    type(c_ptr) function c_output(program, index, info) &
        bind(c, name="sphere_program_output")
      import
      type(c_ptr), value :: program
      integer(c_size_t), value :: index
      type(c_tensor_info) :: info
    end function

    type(c_ptr) function c_input_shard(program, index, info) &
        bind(c, name="sphere_program_input_shard")
      import
      type(c_ptr), value :: program
      integer(c_size_t), value :: index
      type(c_shard_info) :: info
    end function

    type(c_ptr) function c_output_shard(program, index, info) &
        bind(c, name="sphere_program_output_shard")
      import
      type(c_ptr), value :: program
      integer(c_size_t), value :: index
      type(c_shard_info) :: info
    end function

    type(c_ptr) function c_connect(comm, timeout, communicator) &
        bind(c, name="sphere_communicator_create_mpi_fortran")
      import
      integer(c_int32_t), value :: comm
      real(c_double), value :: timeout
      type(c_ptr) :: communicator
    end function

    subroutine c_abort(communicator, reason) bind(c, name="sphere_communicator_abort")
      import
      type(c_ptr), value :: communicator
      character(kind=c_char), intent(in) :: reason(*)
    end subroutine

    type(c_ptr) function c_load(path, options, communicator, program) bind(c, name="sphere_load")
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), value :: communicator
      type(c_ptr) :: program
    end function

    type(c_ptr) function c_compile(source, length, name, options, program) &
        bind(c, name="sphere_compile")
      import
      character(kind=c_char), intent(in) :: source(*)
      integer(c_size_t), value :: length
      type(c_ptr), value :: name
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr) :: program
    end function

    type(c_ptr) function c_compile_sharded(source, length, name, options, communicator, program) &
        bind(c, name="sphere_compile_sharded")
      import
      character(kind=c_char), intent(in) :: source(*)
      integer(c_size_t), value :: length
      type(c_ptr), value :: name, communicator
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr) :: program
    end function

    type(c_ptr) function c_run(program, inputs, input_count, outputs, output_count) &
        bind(c, name="sphere_program_run")
      import
      type(c_ptr), value :: program
      type(dl_tensor), intent(in) :: inputs(*), outputs(*)
      integer(c_size_t), value :: input_count, output_count
    end function
  end interface

end module
