#include "cli/table_dump.hpp"

int main(int argc, char** argv) { return diag::cli::dump_all_tables(argc, argv, "dump_lfts", false); }
