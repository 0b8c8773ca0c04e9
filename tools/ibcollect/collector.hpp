// Takes a sample, and hands it to each output.
#pragma once

#include "ibcollect/cable_log.hpp"
#include "ibcollect/options.hpp"
#include "ibcollect/service.hpp"

namespace diag::cli {

class Collector {
public:
    // A bad option or a broken map throws ThrownError before anything is written.
    explicit Collector(Tool& tool);

    void take_sample();
    [[nodiscard]] milliseconds interval() const { return *options_.interval; }

    // Reads the options file, the checks' settings and the node name map again. If one is bad, all stay as they were.
    void reload(const CommandLine& command_line);

private:
    [[nodiscard]] std::string memory_path(std::size_t subnet) const;
    [[nodiscard]] bool has_only_roce() const;
    void prepare_sampler();

    void sample_and_write();
    void store_the_rest(Sample& sample, const std::vector<CableGauges>& new_gauges, std::vector<Result<void>>& outputs);
    [[nodiscard]] Result<void> write_textfile(const MetricsInput& input) const;
    void report(const Sample& sample, const std::vector<Result<void>>& outputs, Instant deadline);

    Tool& tool_;
    const CommandLine& args_;
    CollectorOptions options_;
    Scope scope_{};  // that is read: without a fabric, it is not the one that was asked for
    bool has_seen_a_fabric_ = false;
    std::optional<Service> service_;
    std::optional<Storage> storage_;
    std::optional<Sampler> sampler_;
    std::optional<CableLog> cables_;
    int least_status_ = 0;
};

}  // namespace diag::cli
