# shellcheck shell=bash
need_packages debootstrap debian-archive-keyring git
