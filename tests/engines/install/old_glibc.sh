# shellcheck shell=bash
# The C libraries of CentOS 7 and AlmaLinux 8, with a libgcc_s that they can load.
need_conda_packages glibc/2.17 sysroot_linux-64=2.17 libgcc
need_conda_packages glibc/2.28 sysroot_linux-64=2.28 libgcc
