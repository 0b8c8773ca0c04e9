#include "store/sightings.hpp"

#include <sys/stat.h>

#include "core/output_file.hpp"
#include "store/database.hpp"

namespace diag {
namespace {

constexpr Schema schema{"ibreach state file", 0x49425231, 1, R"sql(
CREATE TABLE sighting (
    address TEXT PRIMARY KEY, guid TEXT NOT NULL, time_ms INTEGER NOT NULL, name TEXT,
    switch_guid TEXT, switch_name TEXT, switch_port INTEGER) WITHOUT ROWID;
)sql"};

}  // namespace

Result<std::map<IpAddress, Sighting>> load_sightings(const std::string& path) {
    return capture([&] {
        std::map<IpAddress, Sighting> sightings;
        struct stat status{};
        if (stat(path.c_str(), &status) != 0 ? errno == ENOENT : status.st_size == 0) return sightings;

        Database database(path, schema, Database::Access::read);
        Statement rows = database.prepare(
            "SELECT address, guid, time_ms, name, switch_guid, switch_name, switch_port FROM sighting");
        while (rows.next()) {
            const auto address = parse_gid(rows.text(0));
            if (address)
                sightings[*address] = {*address,
                                       rows.guid(1),
                                       WallTime(milliseconds(rows.integer(2))),
                                       rows.text(3),
                                       rows.guid(4),
                                       rows.text(5),
                                       rows.as<PortNumber>(6)};
        }
        return sightings;
    });
}

Result<void> store_sightings(const std::string& path, const std::vector<Sighting>& sightings) {
    return capture([&] {
        make_parent_directories(path).or_throw();
        const FileDescriptor lock = lock_beside(path, seconds(5)).or_throw();
        Database database(path, schema, Database::Access::write);
        database.transact([&] {
            Statement insert = database.prepare("INSERT OR REPLACE INTO sighting VALUES (?, ?, ?, ?, ?, ?, ?)");
            for (const Sighting& each : sightings)
                insert
                    .with(ip_address_of(each.address), each.guid, each.time.time_since_epoch().count(), each.name,
                          each.switch_guid, each.switch_name, each.switch_port)
                    .run();
        });
    });
}

}  // namespace diag
