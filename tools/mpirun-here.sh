#!/usr/bin/env bash
# mpirun for the demo, the tests and the benchmarks: all ranks on this machine, however few its cores,
# and also in a container that runs as root.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo
exec mpirun --oversubscribe --bind-to none "$@"
