// ibping's packets: a Get in a vendor class, answered with the server's host name.
#pragma once

#include "mad/engine.hpp"

namespace diag {

inline constexpr auto ping_class = static_cast<MadClass>(0x32);

Task<Result<std::string>> ping(Engine& engine, Address to, std::uint32_t oui);

// Answers what arrives before `until`, at most one request.
Result<void> answer_ping(Transport& transport, std::string_view name, Instant until);

}  // namespace diag
