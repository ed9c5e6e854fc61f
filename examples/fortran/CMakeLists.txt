cmake_minimum_required(VERSION 3.18)
project(Model Fortran)

find_package(MPI REQUIRED)
find_package(Sphere REQUIRED)

add_executable(model model.f90)
target_link_libraries(model PRIVATE Sphere::fortran Sphere::runtime MPI::MPI_Fortran)
