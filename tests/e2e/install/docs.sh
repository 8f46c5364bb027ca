# shellcheck shell=bash
# A reader of Markdown, and what the manual's commands pipe into.
need_python_packages markdown-it-py==4.4.0
need_packages jq
