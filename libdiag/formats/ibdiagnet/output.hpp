// The output of NVIDIA's ibdiagnet as a snapshot: one file that has the fabric, and the files beside it.
#pragma once

#include "model/snapshot.hpp"

namespace diag::ibdiagnet {

// The file of a folder that has the fabric: its .db_csv, or else a list of links. Any other path stands for itself.
Result<std::string> main_file(const std::string& path);

// The file of the same stem with another ending, such as ".cables", if there is one.
std::optional<std::string> file_beside(const std::string& main, std::string_view ending);

bool is_db_csv(std::string_view content);

struct Text {
    std::string content{}, file{};
};

struct SideFiles {
    Text cables{}, net_dump_ext{}, pm{};
    std::vector<Error> unreadable{};

    static SideFiles beside(const std::string& main);
};

// A side file that is damaged costs only what is in it, and is a gap.
Result<Snapshot> parse(Text db_csv, SideFiles beside = {});

// The same without a database. `main` is the start of the file that the topology comes from.
Snapshot with_side_files(Topology topology, std::string_view main, SideFiles beside);

}  // namespace diag::ibdiagnet
