// The output of NVIDIA's ibdiagnet as a snapshot: its .db_csv file, and the .cables file beside that.
#pragma once

#include "model/snapshot.hpp"

namespace diag::ibdiagnet {

// The one .db_csv file in a folder. Any other path stands for itself.
Result<std::string> main_file(const std::string& path);

// The file of the same stem with another ending, such as ".cables", if there is one.
std::optional<std::string> file_beside(const std::string& db_csv, std::string_view ending);

bool is_db_csv(std::string_view content);

struct Text {
    std::string content{}, file{};
};
Result<Snapshot> parse(Text db_csv, Text cables = {});

// The same, with the .cables file that lies beside it.
Result<Snapshot> load(Text db_csv);

}  // namespace diag::ibdiagnet
