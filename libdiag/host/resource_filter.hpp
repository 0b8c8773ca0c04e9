// The "key value" pairs that narrow a list of resources. All must match.
#pragma once

#include "host/resources.hpp"

namespace diag {

class ResourceFilter {
public:
    static Result<ResourceFilter> parse(ResourceType type, std::span<const std::string> words);

    [[nodiscard]] bool matches(const Resource& resource) const;
    [[nodiscard]] const std::string& device() const { return device_; }  // empty for all

private:
    struct Condition {
        std::string key;
        NumberRanges numbers{};
        std::vector<std::string> words{};

        [[nodiscard]] bool holds_for(const Resource& resource) const;
    };

    Result<void> add(const std::string& key, std::string_view value);

    std::string device_;
    std::optional<std::optional<std::uint64_t>> port_;  // the inner is empty for "no port"
    std::vector<Condition> conditions_;
};

}  // namespace diag
