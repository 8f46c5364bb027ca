# shellcheck shell=bash
# Other people's programs, and compilers for three more languages.
need_packages "lib$(basename "$(readlink -f /usr/bin/python3)")-testsuite" git nginx redis-server redis-tools
need_packages default-jdk-headless nodejs rustc golang-go
