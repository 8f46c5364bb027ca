# shellcheck shell=bash
# Two launchers of MPI jobs. Each is run by its own name, so neither has to be the system's mpirun.
need_packages openmpi-bin mpich
