// OpenIB's system status class: Gets that a program on the other host answers with text.
#pragma once

#include "host/system_status.hpp"
#include "mad/engine.hpp"

namespace diag::sysstat {

inline constexpr auto mad_class = static_cast<MadClass>(0x33);

inline constexpr Attribute ping{0x10, "system status ping"};
inline constexpr Attribute host_info{0x11, "system status HostInfo"};
inline constexpr Attribute cpu_info{0x12, "system status CPUInfo"};

// The stock client has room for 64 KiB, headers included, and fails on more.
inline constexpr std::size_t longest_text = 65'000;

// The text of the answer, as it came. A ping's is empty.
Task<Result<std::string>> ask(Engine& engine, Address to, Attribute attribute, std::uint32_t oui);

// CPUInfo has a line for each processor. Those that would make it longer than `longest_text` are left out.
std::string encode_processors(const std::vector<Processor>& processors);
// A line of another form is passed over.
std::vector<Processor> decode_processors(std::string_view text);

struct Answers {
    std::string host_info;
    std::string cpu_info;
};

// Answers what arrives before `until`, at most one request. An answer that cannot be sent is only logged, so that one
// client cannot end the service.
Result<void> answer(Transport& transport, const Answers& answers, Instant until, const Log& log);

}  // namespace diag::sysstat
