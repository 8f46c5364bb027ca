find_file(D3_SCRIPT d3.min.js PATHS /usr/share/nodejs/d3/dist /usr/lib/nodejs/d3/dist REQUIRED)
