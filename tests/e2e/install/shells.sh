# shellcheck shell=bash
# The shells that complete layertrace's commands, and what reads its manual page.
need_packages bash-completion zsh fish groff-base man-db
