// What NCCL and UCX would choose for a job that is started from here: by its environment, their files and their
// defaults.
#pragma once

#include <map>

#include "model/local_host.hpp"

namespace diag {

class JobSettings {
public:
    // Each library's files are read as it reads them itself, so a line that it would ignore is ignored.
    static JobSettings read();

    [[nodiscard]] bool uses(JobLibrary library, const LocalPort& port) const;
    [[nodiscard]] bool configures_nccl() const;
    [[nodiscard]] bool nccl_wants_ipv6() const { return text_of("NCCL_IB_ADDR_FAMILY") == "AF_INET6"; }

    [[nodiscard]] std::vector<SourcedValue> gid_indexes() const;  // that a variable names
    [[nodiscard]] std::vector<SourcedValue> classes() const;      // with the defaults

    [[nodiscard]] unsigned service_level() const;
    // NCCL names a partition by its index in a port's table, and UCX by its key.
    [[nodiscard]] unsigned pkey_index() const;
    [[nodiscard]] std::optional<std::uint16_t> pkey() const;

    // The index that NCCL finds by itself. None if a variable names one.
    [[nodiscard]] std::optional<unsigned> nccl_gid_index(const std::vector<GidEntry>& table) const;

private:
    struct Variable {
        std::string text, file;
    };

    void add_nccl_file(const std::string& path);
    void add_ucx_file(const std::string& path);

    [[nodiscard]] std::optional<std::string> text_of(const std::string& name) const;
    [[nodiscard]] std::optional<SourcedValue> number_of(const std::string& name, JobLibrary library,
                                                        unsigned most) const;
    [[nodiscard]] bool is_in_nccl_range(const Gid& gid) const;

    std::map<std::string, Variable> variables_;
};

}  // namespace diag
