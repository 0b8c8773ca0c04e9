// What ibhistory shows. Each view has records for JSON and CSV, and text for people.
#pragma once

#include "core/value.hpp"
#include "store/history.hpp"

namespace diag::cli {

struct View {
    std::vector<Record> records;
    Record pattern;  // has a record's members, even if there is no record
    std::string text;
    std::optional<Error> lacks{};  // what it would need in order to say anything
};

// Each shows at most `most` rows: the worst, or for events the latest.
View busy_view(History& history, std::size_t most);
View congested_view(History& history, std::size_t most);
View errors_view(History& history, std::size_t most);
View pauses_view(History& history, std::size_t most);
View cables_view(History& history, std::size_t most);
View events_view(History& history, std::size_t most);
View changes_view(History& history, std::size_t most);

// The history must have been narrowed to one port.
View port_view(History& history, std::size_t most);

}  // namespace diag::cli
