# shellcheck shell=bash
# Other people's readers of what `layertrace export` writes. The heavy ones are in the tier of engines.
need_python_packages duckdb==2.0.1 perfetto==0.59.1 protobuf==7.37.1
