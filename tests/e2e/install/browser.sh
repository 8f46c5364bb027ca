# shellcheck shell=bash
# Playwright only drives Debian's browser; it fetches none of its own.
need_packages chromium-headless-shell fonts-dejavu-core
need_python_packages playwright==1.66.1
