#include "analyzer/cli/command_line.h"

int main(int argc, char** argv) { return layertrace::cli::run(argc, argv); }
